// SPDX-License-Identifier: MIT
// y = x W for each pixel, by chains of STEPS multipliers in DSPs, in LUTs or in both (sonoflow_products).
// In each cycle it multiplies STEPS * GROUP inputs of PIXELS pixels into PE outputs. Pixels come and go singly.
//
// The arithmetic never stalls, so it needs no enables. A sum is begun only when all its values are at hand and
// the output's queue has a place for it.
module sonoflow_systolic #(
    int unsigned DSP_VERSION,  // 1 for the DSP48E1, and 2 for the DSP48E2
    int unsigned INPUTS,
    int unsigned OUTPUTS,
    int unsigned COLUMNS,  // these four are as in sonoflow_raster
    int unsigned ROWS,
    int unsigned COLUMN_STEP = 0,
    int unsigned ROW_STEP = 0,
    int unsigned LANES,
    int unsigned STEPS,
    int unsigned GROUP,
    int unsigned IN_DSPS,
    int unsigned OUTPUTS_IN_A_DSP,
    int unsigned PE,
    int unsigned PIXELS,
    int unsigned WIDTH,
    int unsigned WEIGHT_WIDTH,
    int unsigned SUM_WIDTH,
    bit SIGNED,
    bit NARROW,
    int unsigned LATENCY,  // of sonoflow_products
    int unsigned BANKS,  // of sonoflow_operand_buffer
    int unsigned QUEUE_DEPTH,
    bit QUEUE_IN_BRAM,
    parameter STYLE = "block",
    parameter FILES = "",
    bit LOADABLE = 0
) (
    input  logic clk,
    input  logic rst,

    input  logic [47:0] size_data,
    input  logic size_valid,

    input  logic load_restart,
    input  logic load_write,
    input  logic [31:0] load_word,

    input  logic [LANES*WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [PE*SUM_WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    localparam int unsigned FOLDS = (INPUTS + STEPS * GROUP - 1) / (STEPS * GROUP), PASSES = OUTPUTS / PE;

    if (OUTPUTS % PE != 0) $error("PE %0d must divide the %0d outputs", PE, OUTPUTS);
    if (PIXELS == 2 && QUEUE_DEPTH < PASSES) $error("A queue of %0d cannot hold a pixel while the other leaves", QUEUE_DEPTH);

    logic [STEPS-1:0][GROUP-1:0][PIXELS-1:0][WIDTH-1:0] values;
    logic [STEPS-1:0][PE*GROUP*WEIGHT_WIDTH-1:0] weights;
    logic [PIXELS-1:0][PE-1:0][SUM_WIDTH-1:0] partial;
    logic can_read, has_place, last_fold, goes_on, is_whole;
    logic input_known, has_bank, ends_vector, comes_second, comes_alone;
    wire read = can_read && has_place;

    assign irdy = has_bank && input_known;

    sonoflow_pairing #(
        .PIXELS(PIXELS), .COLUMNS(COLUMNS), .ROWS(ROWS), .COLUMN_STEP(COLUMN_STEP), .ROW_STEP(ROW_STEP)
    ) input_pairs (.known(input_known), .step(ends_vector), .is_second(comes_second), .is_alone(comes_alone), .*);
    sonoflow_operand_buffer #(
        .WIDTH(WIDTH), .LENGTH(INPUTS), .LANES(LANES), .STEPS(STEPS), .GROUP(GROUP), .PASSES(PASSES),
        .PIXELS(PIXELS), .BANKS(BANKS)
    ) operands (.ivld(ivld && input_known), .irdy(has_bank), .is_second(comes_second), .is_alone(comes_alone), .*);

    sonoflow_stepped_weights #(
        .STEPS(STEPS), .DEPTH(FOLDS * PASSES), .WIDTH(PE * GROUP * WEIGHT_WIDTH), .FILES(FILES),
        .STYLE(STYLE), .LOADABLE(LOADABLE)
    ) memories (.clk, .rst, .load_restart, .load_write, .load_word, .read, .weights);

    sonoflow_products #(
        .DSP_VERSION(DSP_VERSION), .STEPS(STEPS), .GROUP(GROUP), .IN_DSPS(IN_DSPS), .OUTPUTS_IN_A_DSP(OUTPUTS_IN_A_DSP),
        .PE(PE), .PIXELS(PIXELS), .WIDTH(WIDTH), .WEIGHT_WIDTH(WEIGHT_WIDTH), .SUM_WIDTH(SUM_WIDTH), .SIGNED(SIGNED),
        .NARROW(NARROW), .LATENCY(LATENCY)
    ) products (.clk, .x(values), .w(weights), .y(partial));

    // Both say what the accumulators hold. A reset must stop the sums that are on their way.
    localparam int unsigned TO_SUMS = STEPS + LATENCY + 2;

    sonoflow_delay #(.WIDTH(1), .CYCLES(TO_SUMS)) parts (.clk, .rst(1'b0), .x(read && !last_fold), .y(goes_on));
    sonoflow_delay #(.WIDTH(1), .CYCLES(TO_SUMS)) wholes (.clk, .rst, .x(read && last_fold), .y(is_whole));

    // The second pixel's sums wait in a queue of their own. Those beside a pixel that is alone are dropped.
    logic [PIXELS-1:0][PE*SUM_WIDTH-1:0] queued;
    logic [PIXELS-1:0] is_queued, has_room, is_due;
    logic known, last_beat, is_second, is_alone;
    wire give = ovld && ordy;

    assign ovld = (is_queued & is_due) == is_due && known;
    assign odat = is_second ? queued[PIXELS-1] : queued[0];

    sonoflow_counter #(.N(PASSES)) beats (.clk, .rst, .step(give), .count(), .last(last_beat));
    sonoflow_pairing #(
        .PIXELS(PIXELS), .COLUMNS(COLUMNS), .ROWS(ROWS), .COLUMN_STEP(COLUMN_STEP), .ROW_STEP(ROW_STEP)
    ) output_pairs (.step(give && last_beat), .*);
    sonoflow_credits #(.MOST(QUEUE_DEPTH), .START(QUEUE_DEPTH)) places (
        .clk, .rst, .up(give && is_due[PIXELS-1]), .down(read && last_fold), .any(has_place)
    );

    for (genvar pixel = 0; pixel < PIXELS; pixel++) begin : pixels
        logic [PE-1:0][SUM_WIDTH-1:0] sums;

        for (genvar o = 0; o < PE; o++) begin : outputs
            always_ff @(posedge clk) sums[o] <= partial[pixel][o] + (FOLDS > 1 && goes_on ? sums[o] : '0);
        end

        assign is_due[pixel] = is_alone || is_second == (pixel == 1);

        sonoflow_fifo #(.WIDTH(PE * SUM_WIDTH), .DEPTH(QUEUE_DEPTH), .IN_BRAM(QUEUE_IN_BRAM)) queue (
            .clk, .rst, .idat(sums), .ivld(is_whole), .irdy(has_room[pixel]),
            .odat(queued[pixel]), .ovld(is_queued[pixel]), .ordy(give && is_due[pixel])
        );
    end

    always_ff @(posedge clk) if (!rst && is_whole) assert (&has_room) else $error("A queue has overflowed");
endmodule
