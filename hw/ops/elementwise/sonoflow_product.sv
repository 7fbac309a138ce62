// SPDX-License-Identifier: MIT
// y = a * b in each lane. Both inputs arrive signed, and RESULT_WIDTH must hold the product.
module sonoflow_product #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned RESULT_WIDTH
) (
    input  logic clk,
    input  logic rst,

    input  logic [1:0][LANES-1:0][WIDTH-1:0] idat,
    input  logic [1:0] ivld,
    output logic [1:0] irdy,

    output logic [LANES-1:0][RESULT_WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (LANES < 1) $error("LANES must be positive");

    logic [LANES-1:0] valid;

    wire advance = !ovld || ordy;

    assign irdy = {2{advance && &ivld}};
    assign ovld = valid[0];

    for (genvar i = 0; i < LANES; i++) begin : lanes
        sonoflow_dot #(.TERMS(1), .A_WIDTH(WIDTH), .B_WIDTH(WIDTH), .WIDTH(RESULT_WIDTH)) multiply (
            .clk, .rst, .advance, .a(idat[0][i]), .b(idat[1][i]), .ivld(&ivld), .y(odat[i]), .ovld(valid[i])
        );
    end
endmodule
