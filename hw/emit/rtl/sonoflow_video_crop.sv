// SPDX-License-Identifier: MIT
// Cuts each of the network's output frames to the size that its input had, and gives it as AXI4-Stream video.
// Sizes are the input's: the network gives BEATS * SCALE beats by LINES * SCALE lines.
// A frame's output may come two cycles after its frame_start at the earliest.
module sonoflow_video_crop #(
    int unsigned WIDTH,
    int unsigned BEATS,
    int unsigned LINES,
    int unsigned SCALE,
    int unsigned MOST_FRAMES  // that have started and not yet come out
) (
    input  logic clk,
    input  logic rst,

    input  logic frame_start,
    input  logic [$clog2(BEATS + 1)-1:0] active_beats,
    input  logic [$clog2(LINES + 1)-1:0] active_lines,

    input  logic [WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [WIDTH-1:0] m_axis_tdata,
    output logic m_axis_tvalid,
    input  logic m_axis_tready,
    output logic m_axis_tuser,
    output logic m_axis_tlast,

    output logic frame_out  // a pulse
);
    if (BEATS == 0 || LINES == 0 || SCALE == 0) $error("BEATS, LINES and SCALE must be at least 1");

    localparam int unsigned BEAT_BITS = BEATS > 1 ? $clog2(BEATS) : 1;
    localparam int unsigned LINE_BITS = LINES > 1 ? $clog2(LINES) : 1;

    // The place in the input frame. Each beat and each line of it has SCALE parts in the output.
    logic [BEAT_BITS-1:0] beat;
    logic [LINE_BITS-1:0] line;
    logic last_beat_part, last_beat, last_line_part, last_line;

    wire taken = ivld && irdy;
    wire beat_done = taken && last_beat_part;
    wire line_part_done = beat_done && last_beat;
    wire line_done = line_part_done && last_line_part;
    wire frame_done = line_done && last_line;

    sonoflow_counter #(.N(SCALE)) beat_parts (.clk, .rst, .step(taken), .count(), .last(last_beat_part));
    sonoflow_counter #(.N(BEATS)) beats (.clk, .rst, .step(beat_done), .count(beat), .last(last_beat));
    sonoflow_counter #(.N(SCALE)) line_parts (.clk, .rst, .step(line_part_done), .count(), .last(last_line_part));
    sonoflow_counter #(.N(LINES)) lines (.clk, .rst, .step(line_done), .count(line), .last(last_line));

    logic [BEAT_BITS-1:0] last_active_beat;
    logic [LINE_BITS-1:0] last_active_line;

    sonoflow_queue #(.WIDTH(LINE_BITS + BEAT_BITS), .DEPTH(MOST_FRAMES)) sizes (
        .clk, .rst,
        .idat({LINE_BITS'(active_lines - 1'b1), BEAT_BITS'(active_beats - 1'b1)}), .push(frame_start), .room(),
        .odat({last_active_line, last_active_beat}), .ovld(), .ordy(frame_done)
    );

    logic starts_frame, past_line, past_frame, leaves_frame;

    wire ends_line = last_beat_part && beat == last_active_beat;
    wire ends_frame = ends_line && last_line_part && line == last_active_line;

    always_ff @(posedge clk) begin
        if (rst || line_part_done) past_line <= 0;
        else if (taken && ends_line) past_line <= 1;

        if (rst || frame_done) {starts_frame, past_frame} <= 2'b10;
        else if (taken) {starts_frame, past_frame} <= {1'b0, past_frame || ends_frame};
    end

    sonoflow_queue #(.WIDTH(WIDTH + 3)) queue (
        .clk, .rst,
        .idat({starts_frame, ends_line, ends_frame, idat}), .push(taken && !past_line && !past_frame), .room(irdy),
        .odat({m_axis_tuser, m_axis_tlast, leaves_frame, m_axis_tdata}), .ovld(m_axis_tvalid), .ordy(m_axis_tready)
    );

    assign frame_out = m_axis_tvalid && m_axis_tready && leaves_frame;
endmodule
