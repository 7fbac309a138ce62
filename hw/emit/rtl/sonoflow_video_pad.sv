// SPDX-License-Identifier: MIT
// Puts each frame from sonoflow_video_check at the top left of a black one of the size that the network
// has been told of, as in sonoflow_raster. No frame may be larger than that.
module sonoflow_video_pad #(
    int unsigned WIDTH,
    int unsigned BEATS,
    int unsigned LINES,
    int unsigned BEAT_STEP,
    int unsigned LINE_STEP
) (
    input  logic clk,
    input  logic rst,

    input  logic [47:0] size_data,
    input  logic size_valid,

    input  logic [WIDTH-1:0] idat,
    input  logic starts_frame,
    input  logic ends_line,
    input  logic ends_frame,
    input  logic ivld,
    output logic irdy,

    output logic [WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy,

    output logic busy  // a frame is under way, or waits
);
    if (BEATS == 0 || LINES == 0) $error("A frame of %0d beats by %0d lines is empty", BEATS, LINES);

    enum logic [1:0] { BETWEEN, PASS, FILL_LINE, FILL_FRAME } state;
    logic known, room, last_beat, last_line;

    wire filling = state == FILL_LINE || state == FILL_FRAME;
    wire cut_short = state == PASS && ivld && starts_frame;
    wire passed = ivld && irdy;
    wire push = passed || (filling && room);

    assign irdy = room && known && !filling && !cut_short;
    assign busy = state != BETWEEN || ivld;

    always_ff @(posedge clk) begin
        if (rst || (push && last_beat && last_line)) state <= BETWEEN;
        else if (cut_short || (passed && ends_frame)) state <= FILL_FRAME;
        else if (passed) state <= ends_line && !last_beat ? FILL_LINE : PASS;
        else if (push && last_beat && state == FILL_LINE) state <= PASS;
    end

    sonoflow_raster #(.COLUMNS(BEATS), .ROWS(LINES), .COLUMN_STEP(BEAT_STEP), .ROW_STEP(LINE_STEP)) beats (
        .step(push), .last_x(last_beat), .last_y(last_line), .x(), .y(), .first_x(), .first_y(), .missing_columns(), .missing_rows(), .*
    );
    sonoflow_queue #(.WIDTH(WIDTH)) queue (
        .clk, .rst, .idat(filling ? WIDTH'(0) : idat), .push, .room, .odat, .ovld, .ordy
    );
endmodule
