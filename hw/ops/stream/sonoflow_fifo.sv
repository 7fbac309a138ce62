// SPDX-License-Identifier: MIT
// FINN's FIFO, without its counters of occupancy.
module sonoflow_fifo #(
    int unsigned WIDTH,
    int unsigned DEPTH,
    bit IN_BRAM
) (
    input  logic clk,
    input  logic rst,

    input  logic [WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (DEPTH < 2) $error("DEPTH is %0d, and must be 2 or more", DEPTH);

    localparam STYLE = IN_BRAM ? "block" : "distributed";

    sonoflow_finn_fifo #(.DEPTH(DEPTH), .DATA_WIDTH(WIDTH), .RAM_STYLE(STYLE)) queue (
        .clk, .rst, .idat, .ivld, .irdy, .odat, .ovld, .ordy, .count(), .maxcount()
    );
endmodule
