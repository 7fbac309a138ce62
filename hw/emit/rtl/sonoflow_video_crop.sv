// SPDX-License-Identifier: MIT
// Cuts each of the network's output frames to the size that its input had, and gives it as AXI4-Stream video.
// Sizes are the input's, and the output has SCALE times the beats and the lines. `size_data` has the steps that
// the network's frame lacks, as in sonoflow_raster, and `spare` the lines and the beats that the input's lacks.
module sonoflow_video_crop #(
    int unsigned WIDTH,
    int unsigned BEATS,
    int unsigned LINES,
    int unsigned BEAT_STEP,
    int unsigned LINE_STEP,
    int unsigned SCALE
) (
    input  logic clk,
    input  logic rst,

    input  logic [47:0] size_data,
    input  logic [31:0] spare,
    input  logic size_valid,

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

    logic room, known, last_beat, last_line, past_line, past_frame;
    logic kept_known, first_x, first_y, ends_line, is_last_kept, leaves_frame;

    wire taken = ivld && irdy;
    wire kept = taken && !past_line && !past_frame;
    wire ends_frame = ends_line && is_last_kept;

    assign irdy = room && known && (kept_known || past_frame);

    sonoflow_raster #(
        .COLUMNS(BEATS * SCALE), .ROWS(LINES * SCALE), .COLUMN_STEP(BEAT_STEP * SCALE), .ROW_STEP(LINE_STEP * SCALE)
    ) padded (
        .step(taken), .last_x(last_beat), .last_y(last_line),
        .x(), .y(), .first_x(), .first_y(), .missing_columns(), .missing_rows(), .*
    );
    sonoflow_raster #(
        .COLUMNS(BEATS * SCALE), .ROWS(LINES * SCALE), .COLUMN_STEP(SCALE), .ROW_STEP(SCALE), .MAY_BE_ONE(1)
    ) cropped (
        .size_data({size_data[47:32], spare}),
        .known(kept_known), .step(kept), .last_x(ends_line), .last_y(is_last_kept),
        .x(), .y(), .missing_columns(), .missing_rows(), .*
    );

    always_ff @(posedge clk) begin
        if (rst || (taken && last_beat)) past_line <= 0;
        else if (kept && ends_line) past_line <= 1;

        if (rst || (taken && last_beat && last_line)) past_frame <= 0;
        else if (kept && ends_frame) past_frame <= 1;
    end

    sonoflow_queue #(.WIDTH(WIDTH + 3)) queue (
        .clk, .rst, .idat({first_x && first_y, ends_line, ends_frame, idat}), .push(kept), .room,
        .odat({m_axis_tuser, m_axis_tlast, leaves_frame, m_axis_tdata}), .ovld(m_axis_tvalid), .ordy(m_axis_tready)
    );

    assign frame_out = m_axis_tvalid && m_axis_tready && leaves_frame;
endmodule
