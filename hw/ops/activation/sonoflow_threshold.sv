// SPDX-License-Identifier: MIT
// y = LEAST + the number of its channel's 2**RESULT_WIDTH - 1 thresholds that x reaches, by FINN's binary search.
// With LOADABLE the thresholds can be rewritten in order, one in each word, a channel after another.
module sonoflow_threshold #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned CHANNELS,
    int unsigned RESULT_WIDTH,
    int LEAST,
    bit SIGNED,
    int unsigned BRAM_DEPTH,  // the least depth of a memory that goes into BRAM
    parameter FILES = "",
    bit LOADABLE = 0
) (
    input  logic clk,
    input  logic rst,

    input  logic load_restart,
    input  logic load_write,
    input  logic [31:0] load_word,

    input  logic [LANES-1:0][WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [LANES-1:0][RESULT_WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (CHANNELS % LANES != 0) $error("%0d lanes do not divide %0d channels", LANES, CHANNELS);
    if (WIDTH > 32 || RESULT_WIDTH < 2) $error("%0d bits in and %0d out is out of range", WIDTH, RESULT_WIDTH);

    localparam int unsigned LEVELS = 2 ** RESULT_WIDTH - 1, FOLD = CHANNELS / LANES;
    localparam int unsigned LANE_BITS = $clog2(LANES), ADDRESS_BITS = $clog2(FOLD) + LANE_BITS + RESULT_WIDTH;

    logic [ADDRESS_BITS-1:0] address;

    if (LOADABLE) begin : loadable
        logic [RESULT_WIDTH-1:0] level;
        logic [(LANES > 1 ? LANE_BITS : 1)-1:0] lane;
        logic [(FOLD > 1 ? $clog2(FOLD) : 1)-1:0] beat;
        logic last_level, last_lane;
        wire ends_channel = load_write && last_level;

        assign address = ADDRESS_BITS'({32'(beat) << LANE_BITS | 32'(lane), level});

        sonoflow_counter #(.N(LEVELS)) levels (.clk, .rst(load_restart), .step(load_write), .count(level), .last(last_level));
        sonoflow_counter #(.N(LANES)) lanes (.clk, .rst(load_restart), .step(ends_channel), .count(lane), .last(last_lane));
        sonoflow_counter #(.N(FOLD)) beats (.clk, .rst(load_restart), .step(ends_channel && last_lane), .count(beat), .last());
    end else begin : fixed
        assign address = '0;
    end

    sonoflow_finn_thresholding #(
        .K(WIDTH), .N(LEVELS), .C(CHANNELS), .PE(LANES), .SIGNED(SIGNED), .BIAS(LEAST),
        .THRESHOLDS_PATH(FILES), .USE_CONFIG(LOADABLE), .DEPTH_TRIGGER_BRAM(BRAM_DEPTH), .DEEP_PIPELINE(1)
    ) search (
        .clk, .rst,
        .cfg_en(LOADABLE && load_write), .cfg_we(1'b1), .cfg_a(address), .cfg_d(load_word[WIDTH-1:0]),
        .cfg_rack(), .cfg_q(),
        .iset(1'b0), .idat, .ivld, .irdy, .odat, .ovld, .ordy
    );
endmodule
