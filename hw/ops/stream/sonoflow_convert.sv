// SPDX-License-Identifier: MIT
// Splits a beat into several or joins several into one, the first in the low bits, by FINN's converter.
module sonoflow_convert #(
    int unsigned WIDTH_IN,
    int unsigned WIDTH_OUT
) (
    input  logic clk,
    input  logic rst,

    input  logic [WIDTH_IN-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [WIDTH_OUT-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    localparam int unsigned WIDE = WIDTH_IN > WIDTH_OUT ? WIDTH_IN : WIDTH_OUT;

    if (WIDE % WIDTH_IN != 0 || WIDE % WIDTH_OUT != 0) $error("Neither %0d nor %0d divides the other", WIDTH_IN, WIDTH_OUT);

    // Told that a vector is one wide beat, the converter is a shift register and not a barrel shifter.
    sonoflow_finn_vpc #(.W(1), .N(WIDE), .PI(WIDTH_IN), .PO(WIDTH_OUT)) converter (
        .clk, .rst, .idat, .ivld, .irdy, .odat, .ovld, .ordy
    );
endmodule
