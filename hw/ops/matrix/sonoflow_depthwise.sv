// SPDX-License-Identifier: MIT
// y[f][c] = the sum over t of w[f][t][c] * x[f][t][c], for FILTERS filters f, TAPS taps t and FOLD * LANES
// channels c. All are signed, and SUM_WIDTH must hold the sum. A beat has SIMD taps of LANES channels.
module sonoflow_depthwise #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned FOLD,
    int unsigned TAPS,
    int unsigned SIMD,
    int unsigned FILTERS,
    int unsigned WEIGHT_WIDTH,
    int unsigned SUM_WIDTH,
    parameter STYLE = "distributed",
    parameter FILES = "",
    bit LOADABLE = 0
) (
    input  logic clk,
    input  logic rst,

    input  logic load_restart,
    input  logic load_write,
    input  logic [31:0] load_word,

    input  logic [SIMD-1:0][LANES-1:0][WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [LANES-1:0][SUM_WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (TAPS % SIMD != 0) $error("SIMD is %0d, which does not divide %0d taps", SIMD, TAPS);
    if (SIMD > 1 && FOLD > 1) $error("Several taps in a beat need all the channels, not a FOLD of %0d", FOLD);

    logic [SIMD-1:0][LANES-1:0][WEIGHT_WIDTH-1:0] next_weights, weights;
    logic [SIMD-1:0][LANES-1:0][WIDTH-1:0] taps;
    logic weights_valid, operands_valid;

    wire advance = !ovld || ordy;

    assign irdy = advance && weights_valid;

    sonoflow_weights #(
        .DEPTH(FILTERS * TAPS / SIMD * FOLD), .WIDTH(SIMD * LANES * WEIGHT_WIDTH), .FILES(FILES),
        .STYLE(STYLE), .LOADABLE(LOADABLE)
    ) memory (
        .clk, .rst, .load_restart, .load_write, .load_word,
        .odat(next_weights), .ovld(weights_valid), .ordy(advance && ivld)
    );

    always_ff @(posedge clk) begin
        if (advance) {taps, weights} <= {idat, next_weights};
        operands_valid <= !rst && (advance ? ivld && weights_valid : operands_valid);
    end

    logic [(FOLD > 1 ? $clog2(FOLD) : 1)-1:0] beat;
    logic first_tap, last_tap, last_beat;
    logic [LANES-1:0] valid;
    logic [LANES-1:0][SUM_WIDTH-1:0] earlier, sums;
    (* ram_style = "distributed" *) logic [LANES*SUM_WIDTH-1:0] so_far[FOLD];

    wire step = advance && valid[0];

    assign earlier = first_tap ? '0 : so_far[beat];

    for (genvar lane = 0; lane < LANES; lane++) begin : lanes
        logic [SIMD-1:0][WIDTH-1:0] a;
        logic [SIMD-1:0][WEIGHT_WIDTH-1:0] b;
        logic [SUM_WIDTH-1:0] part;

        for (genvar tap = 0; tap < SIMD; tap++) assign {a[tap], b[tap]} = {taps[tap][lane], weights[tap][lane]};

        sonoflow_dot #(.TERMS(SIMD), .A_WIDTH(WIDTH), .B_WIDTH(WEIGHT_WIDTH), .WIDTH(SUM_WIDTH)) multiply (
            .clk, .rst, .advance, .a, .b, .ivld(operands_valid), .y(part), .ovld(valid[lane])
        );

        assign sums[lane] = SIMD == TAPS ? part : earlier[lane] + part;
    end

    sonoflow_counter #(.N(FOLD)) beats (.clk, .rst, .step, .count(beat), .last(last_beat));
    sonoflow_counter #(.N(TAPS / SIMD)) rounds (.clk, .rst, .step(step && last_beat), .count(), .last(last_tap));

    always_ff @(posedge clk) begin
        if (step) so_far[beat] <= sums;
        if (advance) odat <= sums;
        if (rst || (step && last_beat)) first_tap <= rst || last_tap;
        ovld <= !rst && (advance ? step && last_tap : ovld);
    end
endmodule
