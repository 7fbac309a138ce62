// SPDX-License-Identifier: MIT
// Compares AXI4-Stream video with the size that it should have, and passes on no more than that size.
// It drops what comes before the first tuser, and the excess of a long line or frame. It marks where each
// line and frame ends, early or not, for sonoflow_video_pad. It never stalls: a beat that is taken at the
// port comes out two cycles later.
//
// A source that cannot wait overruns the core when tready is low. The frame that it cuts short is filled with
// black, which would make the core late for the next frame too, and so on. So after an overrun, frames are
// dropped until the backlog is gone.
module sonoflow_video_check #(
    int unsigned WIDTH,
    int unsigned BEAT_BITS,
    int unsigned LINE_BITS
) (
    input  logic clk,
    input  logic rst,

    input  logic [WIDTH-1:0] s_axis_tdata,
    input  logic s_axis_tvalid,
    input  logic s_axis_tready,
    input  logic s_axis_tuser,
    input  logic s_axis_tlast,
    input  logic backlog,  // the network has not yet taken all the frames so far

    // These three are read in the cycle after a tuser is taken, which is when frame_start is high.
    input  logic [BEAT_BITS-1:0] active_beats,
    input  logic [LINE_BITS-1:0] active_lines,
    input  logic wanted,  // or else the whole frame is dropped

    output logic [WIDTH-1:0] odat,
    output logic starts_frame,
    output logic ends_line,
    output logic ends_frame,
    output logic push,

    output logic frame_start,  // these two are pulses
    output logic framing_error
);
    if (WIDTH == 0 || BEAT_BITS == 0 || LINE_BITS == 0) $error("Every width must be at least 1");

    enum logic [1:0] { JOINING, IN_LINE, PAST_LINE, PAST_FRAME } state;
    logic [WIDTH-1:0] data;
    logic valid, tuser, tlast, waiting, gave_up, recovering;

    wire overrun = gave_up && state != JOINING;

    always_ff @(posedge clk) begin
        {data, tuser, tlast} <= {s_axis_tdata, s_axis_tuser, s_axis_tlast};
        valid <= !rst && s_axis_tvalid && s_axis_tready;
        waiting <= s_axis_tvalid && !s_axis_tready;
        gave_up <= waiting && {s_axis_tvalid, s_axis_tuser, s_axis_tlast} != {1'b1, tuser, tlast};
        recovering <= !rst && (overrun || (recovering && backlog));
    end

    logic [BEAT_BITS-1:0] frame_beats, beats_left;  // the counts include the beat at hand, and its line
    logic [LINE_BITS-1:0] lines_left;

    wire [BEAT_BITS-1:0] line_beats = tuser ? active_beats : frame_beats;
    wire [BEAT_BITS-1:0] beats = tuser ? active_beats : beats_left;
    wire [LINE_BITS-1:0] lines = tuser ? active_lines : lines_left;
    wire line_is_full = beats == 1;
    wire line_ends = line_is_full || tlast;
    wire frame_ends = line_ends && lines == 1;

    wire kept = valid && !overrun && (tuser ? wanted && !recovering : state == IN_LINE);
    wire short_frame = (overrun || (valid && tuser)) && (state == IN_LINE || state == PAST_LINE);
    wire long_frame = valid && !tuser && state == PAST_FRAME;
    wire wrong_line = kept && tlast != line_is_full;

    assign frame_start = kept && tuser;

    always_ff @(posedge clk) begin
        if (rst) state <= JOINING;
        else if (kept) state <= frame_ends ? PAST_FRAME : line_ends && !tlast ? PAST_LINE : IN_LINE;
        else if (overrun || (valid && tuser)) state <= JOINING;
        else if (valid && tlast && state == PAST_LINE) state <= IN_LINE;

        if (kept) begin
            frame_beats <= line_beats;
            beats_left <= line_ends ? line_beats : beats - 1'b1;
            lines_left <= line_ends ? lines - 1'b1 : lines;
        end
    end

    // The next frame's first beat tells that a frame was short. Where none is kept, a black one does.
    always_ff @(posedge clk) begin
        push <= !rst && (kept || short_frame);
        odat <= kept ? data : '0;
        {starts_frame, ends_line, ends_frame} <= kept ? {tuser, line_ends, frame_ends} : 3'b011;
        framing_error <= !rst && (overrun || short_frame || long_frame || wrong_line);
    end
endmodule
