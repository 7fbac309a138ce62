// SPDX-License-Identifier: MIT
// y = x[LOW +: RESULT_WIDTH] in each lane.
module sonoflow_bit_field #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned LOW,
    int unsigned RESULT_WIDTH
) (
    input  logic clk,
    input  logic rst,

    input  logic [LANES-1:0][WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [LANES-1:0][RESULT_WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (LOW + RESULT_WIDTH > WIDTH) $error("A value of %0d bits has no %0d from bit %0d", WIDTH, RESULT_WIDTH, LOW);

    for (genvar i = 0; i < LANES; i++) assign odat[i] = RESULT_WIDTH'(idat[i] >> LOW);
    assign ovld = ivld;
    assign irdy = ordy;
endmodule
