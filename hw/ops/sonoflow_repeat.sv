// Gives each pixel of FOLD beats four times over.
module sonoflow_repeat #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned FOLD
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
    replay_buffer #(.LEN(FOLD), .REP(4), .W(LANES * WIDTH)) replay (
        .clk, .rst, .idat, .ivld, .irdy, .odat, .ovld, .ordy, .olast(), .ofin()
    );
endmodule
