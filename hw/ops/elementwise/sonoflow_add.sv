// SPDX-License-Identifier: MIT
// y = a + b in each lane. Both inputs arrive extended to WIDTH, which must hold the sum.
module sonoflow_add #(
    int unsigned LANES,
    int unsigned WIDTH
) (
    input  logic clk,
    input  logic rst,

    input  logic [1:0][LANES-1:0][WIDTH-1:0] idat,
    input  logic [1:0] ivld,
    output logic [1:0] irdy,

    output logic [LANES-1:0][WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (LANES < 1 || WIDTH < 1) $error("LANES and WIDTH must be positive");

    wire advance = !ovld || ordy;

    assign irdy = {2{advance && &ivld}};

    always_ff @(posedge clk) begin
        if (rst) ovld <= 0;
        else if (advance) ovld <= &ivld;
        if (advance) for (int i = 0; i < LANES; i++) odat[i] <= idat[0][i] + idat[1][i];
    end
endmodule
