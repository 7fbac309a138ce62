// SPDX-License-Identifier: MIT
// Gives each pixel of FOLD beats TIMES times over.
module sonoflow_repeat #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned FOLD,
    int unsigned TIMES
) (
    input  logic clk,
    input  logic rst,

    input  logic [LANES*WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [LANES*WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (TIMES < 2) $error("TIMES is %0d, and must be 2 or more", TIMES);

    sonoflow_finn_replay_buffer #(.LEN(FOLD), .REP(TIMES), .W(LANES * WIDTH)) replay (
        .clk, .rst, .idat, .ivld, .irdy, .odat, .ovld, .ordy, .olast(), .ofin()
    );
endmodule
