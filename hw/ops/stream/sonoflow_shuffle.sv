// SPDX-License-Identifier: MIT
// y[i] = x[ORDER[i]], for whole pixels in each beat. ORDER may leave lanes out, and repeat them.
module sonoflow_shuffle #(
    int unsigned INPUT_LANES,
    int unsigned LANES,
    int unsigned WIDTH,
    bit [LANES-1:0][15:0] ORDER
) (
    input  logic clk,
    input  logic rst,

    input  logic [INPUT_LANES-1:0][WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [LANES-1:0][WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    for (genvar i = 0; i < LANES; i++) begin : lanes
        localparam int unsigned SOURCE = 32'(ORDER[i]);
        if (SOURCE >= INPUT_LANES) $error("ORDER names lane %0d of %0d", SOURCE, INPUT_LANES);
        assign odat[i] = idat[SOURCE];
    end
    assign ovld = ivld;
    assign irdy = ordy;
endmodule
