// SPDX-License-Identifier: MIT
// y = round(e + (x - e) * g / 255) for each pixel. Input 0 has x, and input 1 has e and g.
module sonoflow_gate #(
    int unsigned LANES  // pixels in a beat
) (
    input  logic clk,
    input  logic rst,

    input  logic [3*LANES-1:0][7:0] idat,
    input  logic [1:0] ivld,
    output logic [1:0] irdy,

    output logic [LANES-1:0][7:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (LANES == 0) $error("LANES must not be 0");

    logic [4:0] valid;
    wire advance = !ovld || ordy;

    assign ovld = valid[4];
    assign irdy = {2{advance && &ivld}};

    always_ff @(posedge clk) begin
        if (rst) valid <= '0;
        else if (advance) valid <= {valid[3:0], &ivld};
    end

    for (genvar i = 0; i < LANES; i++) begin : lanes
        logic [15:0] sum;
        sonoflow_mix #(.WHOLE(255)) mix (
            .clk, .enable(advance), .a(idat[i]), .b(idat[LANES+2*i]), .share(idat[LANES+2*i+1]), .sum
        );
        // Exact for every sum that can occur: 1/255 is 1/256 + 1/256**2 + ...
        always_ff @(posedge clk) if (advance) odat[i] <= 8'((sum + (sum >> 8)) >> 8);
    end
endmodule
