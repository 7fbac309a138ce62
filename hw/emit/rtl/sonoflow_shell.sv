// SPDX-License-Identifier: MIT
// All that stands between the core's ports and the network: the registers, the framing of a DMA's streams or
// of video, the account of the frames in flight, and the loader of presets.
module sonoflow_shell
    import sonoflow_registers::*;
#(
    bit [31:0] BUILD_ID,
    bit [31:0] FEATURES,
    int unsigned WIDTH,  // the input frame at the ports
    int unsigned HEIGHT,
    int unsigned NETWORK_WIDTH,  // video is padded to this size, less as many whole steps as it can spare
    int unsigned NETWORK_HEIGHT,
    int unsigned WIDTH_STEP,
    int unsigned HEIGHT_STEP,
    int unsigned LEAST_WIDTH,  // but to no less than this
    int unsigned LEAST_HEIGHT,
    int unsigned SCALE,
    int unsigned CHANNELS_IN,
    int unsigned CHANNELS_OUT,
    int unsigned PIXELS_PER_BEAT,  // of video
    int unsigned PIXEL_BITS,
    int unsigned BUFFER_BEATS,  // of video, for the lines that wait for the network
    int unsigned PRESET_WORDS,
    parameter CRC_FILE = "",
    localparam int unsigned IN_LANES = FEATURES[VIDEO_BIT] ? CHANNELS_IN * PIXELS_PER_BEAT : 8,
    localparam int unsigned OUT_LANES = FEATURES[VIDEO_BIT] ? CHANNELS_OUT * PIXELS_PER_BEAT : 8,
    localparam int unsigned LANE_BITS = PIXEL_BITS > 8 ? 16 : 8,  // at the ports
    localparam int unsigned MASK = 32'(FEATURES[MASK_BIT])  // the network has it below each value
) (
    input  logic aclk,
    input  logic aresetn,

    input  logic [IN_LANES*LANE_BITS-1:0] s_axis_tdata,
    input  logic s_axis_tvalid,
    output logic s_axis_tready,
    input  logic [MASK*PIXELS_PER_BEAT:0] s_axis_tuser,
    input  logic s_axis_tlast,

    output logic [OUT_LANES*LANE_BITS-1:0] m_axis_tdata,
    output logic m_axis_tvalid,
    input  logic m_axis_tready,
    output logic m_axis_tuser,
    output logic m_axis_tlast,

    input  logic [11:0] s_axil_awaddr,
    input  logic s_axil_awvalid,
    output logic s_axil_awready,
    input  logic [31:0] s_axil_wdata,
    input  logic [3:0] s_axil_wstrb,
    input  logic s_axil_wvalid,
    output logic s_axil_wready,
    output logic [1:0] s_axil_bresp,
    output logic s_axil_bvalid,
    input  logic s_axil_bready,
    input  logic [11:0] s_axil_araddr,
    input  logic s_axil_arvalid,
    output logic s_axil_arready,
    output logic [31:0] s_axil_rdata,
    output logic [1:0] s_axil_rresp,
    output logic s_axil_rvalid,
    input  logic s_axil_rready,

    // The rest goes to the network.
    output logic rst,

    output logic [IN_LANES*(PIXEL_BITS+MASK)-1:0] pixels_data,
    output logic pixels_valid,
    input  logic pixels_ready,

    input  logic [OUT_LANES*PIXEL_BITS-1:0] result_data,
    input  logic result_valid,
    output logic result_ready,

    output logic [2:0][15:0] size_data,  // as sonoflow_raster takes it
    output logic size_valid,

    output logic [8:0] strength_data,
    output logic strength_valid,
    input  logic strength_ready,

    output logic load_valid,
    output logic [23:0] load_address,
    output logic [31:0] load_data
);
    localparam bit BLENDS = FEATURES[STRENGTH_BIT];
    localparam int unsigned MOST_FRAMES = 32;  // a LUT holds as many
    localparam bit [31:0] INPUT_SIZE = HEIGHT << 16 | WIDTH;

    if (WIDTH * SCALE >= 1 << 16 || HEIGHT * SCALE >= 1 << 16) $error("A side must be under 65,536 pixels");

    // Where a lane of the network's beat lies in video's. The network has R, G, B, and UG934 has G, B, R.
    function automatic int unsigned in_video(int unsigned place, int unsigned channels);
        return channels == 3 ? place - place % 3 + (place + 2) % 3 : place;
    endfunction

    // The whole steps in what a side can spare. A product with the reciprocal is exact here, and needs no divider.
    function automatic logic [15:0] steps_in(logic [15:0] spare, int unsigned step, int unsigned most);
        longint unsigned reciprocal = ((64'd1 << 32) + 64'(step) - 1) / 64'(step);
        logic [15:0] steps = 16'(64'(spare) * reciprocal >> 32);
        return steps > 16'(most / step) ? 16'(most / step) : steps;
    endfunction

    wire clk = aclk;
    logic reset_asked, frame_start, frame_in, frame_out, framing_error;
    logic load_start, load_write, load_finish, load_settling, weights_whole, weights_in_use, room_for_frame;
    logic [8:0] strength;
    logic [15:0] active_width, active_height;
    logic [31:0] load_status, preset_crc, output_crc;

    // Without a bypass, a frame has no way through while the weights are not whole.
    wire frame_can_pass = BLENDS || weights_whole;

    sonoflow_control #(
        .BUILD_ID(BUILD_ID), .FEATURES(FEATURES), .INPUT_SIZE(INPUT_SIZE), .OUTPUT_SIZE(INPUT_SIZE * SCALE),
        .PIXELS_PER_BEAT(PIXELS_PER_BEAT), .PIXEL_BITS(PIXEL_BITS), .PRESET_WORDS(PRESET_WORDS)
    ) control (.*);

    sonoflow_crc #(.WIDTH($bits(m_axis_tdata))) checksum (
        .clk, .restart(rst || frame_out), .step(m_axis_tvalid && m_axis_tready), .word(m_axis_tdata),
        .crc(), .next_crc(output_crc)
    );

    sonoflow_admission #(.BLENDS(BLENDS), .MOST_FRAMES(MOST_FRAMES)) admission (.room(room_for_frame), .*);

    if (FEATURES[LOADABLE_BIT]) begin : loadable
        sonoflow_loader #(.HARDWARE_ID(BUILD_ID), .WORDS(PRESET_WORDS), .CRC_FILE(CRC_FILE)) loader (
            .start(load_start), .write(load_write), .finish(load_finish), .value(s_axil_wdata),
            .settling(load_settling), .status(load_status), .network_busy(weights_in_use || rst), .*
        );
    end else begin : fixed
        assign weights_whole = 1;
        assign {load_settling, load_status, preset_crc, load_valid, load_address, load_data} = '0;
    end

    if (FEATURES[VIDEO_BIT]) begin : video
        localparam int unsigned BEATS = NETWORK_WIDTH / PIXELS_PER_BEAT;
        localparam int unsigned BEAT_BITS = $clog2(BEATS + 1), LINE_BITS = $clog2(NETWORK_HEIGHT + 1);

        if (WIDTH > NETWORK_WIDTH || HEIGHT > NETWORK_HEIGHT || NETWORK_WIDTH % PIXELS_PER_BEAT != 0)
            $error("The network's frame must be whole beats wide, and no smaller than the ports'");

        localparam int unsigned IN_BITS = $bits(pixels_data), OUT_BITS = $bits(result_data);
        localparam int unsigned BEAT_STEP = WIDTH_STEP / PIXELS_PER_BEAT;

        // What a frame lacks of the network's size.
        typedef struct packed {
            logic [(NETWORK_HEIGHT > 1 ? $clog2(NETWORK_HEIGHT) : 1)-1:0] lines;
            logic [(BEATS > 1 ? $clog2(BEATS) : 1)-1:0] beats;
        } spare_t;

        typedef struct packed {
            logic starts_frame, ends_line, ends_frame;
            logic [IN_BITS-1:0] data;
        } beat_t;

        beat_t checked, queued, buffered;
        logic [IN_LANES-1:0][PIXEL_BITS+MASK-1:0] arriving;
        logic [OUT_LANES-1:0][PIXEL_BITS-1:0] leaving;
        logic push, room_for_beat, is_queued, room_in_lines, buffered_valid, buffered_ready, backlog;

        wire [BEAT_BITS-1:0] active_beats = BEAT_BITS'(32'(active_width) / PIXELS_PER_BEAT);
        wire [LINE_BITS-1:0] active_lines = LINE_BITS'(active_height);

        assign frame_in = frame_start;

        always_ff @(posedge clk) s_axis_tready <= !rst && room_for_beat && room_for_frame;

        spare_t new_spare, spare, announced_spare;
        logic [4:0] frame_number;
        logic frame_started, frame_left, announcing;

        always_ff @(posedge clk) begin
            new_spare.lines <= $bits(spare.lines)'(NETWORK_HEIGHT - 32'(active_lines));
            new_spare.beats <= $bits(spare.beats)'(BEATS - 32'(active_beats));
            {frame_started, frame_left} <= rst ? '0 : {frame_start, frame_out};

            size_data[2] <= 16'(frame_number);
            size_data[1] <= steps_in(16'(spare.lines), HEIGHT_STEP, NETWORK_HEIGHT - LEAST_HEIGHT);
            size_data[0] <= steps_in(16'(spare.beats), BEAT_STEP, (NETWORK_WIDTH - LEAST_WIDTH) / PIXELS_PER_BEAT);
            {announced_spare, size_valid} <= {spare, !rst && announcing};
        end

        sonoflow_announcer #(.WIDTH($bits(spare_t))) announcer (
            .clk, .rst, .frame_in(frame_started), .frame_out(frame_left), .new_size(new_spare),
            .size(spare), .number(frame_number), .valid(announcing)
        );

        for (genvar i = 0; i < IN_LANES; i++) begin : input_lanes
            wire [PIXEL_BITS-1:0] value = s_axis_tdata[LANE_BITS*in_video(i, CHANNELS_IN)+:PIXEL_BITS];
            assign arriving[i] = (PIXEL_BITS + MASK)'({value, s_axis_tuser[MASK*(1+i/CHANNELS_IN)]} >> 1 - MASK);
        end

        for (genvar i = 0; i < OUT_LANES; i++)
            assign m_axis_tdata[LANE_BITS*in_video(i, CHANNELS_OUT)+:LANE_BITS] = LANE_BITS'(leaving[i]);

        sonoflow_video_check #(.WIDTH(IN_BITS), .BEAT_BITS(BEAT_BITS), .LINE_BITS(LINE_BITS)) check (
            .s_axis_tdata(arriving), .s_axis_tuser(s_axis_tuser[0]), .wanted(frame_can_pass), .odat(checked.data),
            .starts_frame(checked.starts_frame), .ends_line(checked.ends_line), .ends_frame(checked.ends_frame), .*
        );

        // The late pushes are for the register on tready, the check's two stages, and the end of an overrun frame.
        // With these spare beats apart, a line of a power of two does not double its block RAM.
        sonoflow_queue #(.WIDTH(IN_BITS + 3), .DEPTH(32), .LATE_PUSHES(4)) spare_beats (
            .clk, .rst, .idat(checked), .push, .room(room_for_beat), .odat(queued), .ovld(is_queued), .ordy(room_in_lines)
        );
        sonoflow_queue #(.WIDTH(IN_BITS + 3), .DEPTH(BUFFER_BEATS), .STYLE("block")) lines (
            .clk, .rst, .idat(queued), .push(is_queued && room_in_lines), .room(room_in_lines),
            .odat(buffered), .ovld(buffered_valid), .ordy(buffered_ready)
        );

        sonoflow_video_pad #(
            .WIDTH(IN_BITS), .BEATS(BEATS), .LINES(NETWORK_HEIGHT), .BEAT_STEP(BEAT_STEP), .LINE_STEP(HEIGHT_STEP)
        ) pad (
            .clk, .rst, .size_data, .size_valid, .idat(buffered.data), .ivld(buffered_valid), .irdy(buffered_ready),
            .starts_frame(buffered.starts_frame), .ends_line(buffered.ends_line), .ends_frame(buffered.ends_frame),
            .odat(pixels_data), .ovld(pixels_valid), .ordy(pixels_ready), .busy(backlog)
        );

        sonoflow_video_crop #(
            .WIDTH(OUT_BITS), .BEATS(BEATS), .LINES(NETWORK_HEIGHT), .BEAT_STEP(BEAT_STEP), .LINE_STEP(HEIGHT_STEP),
            .SCALE(SCALE)
        ) crop (
            .spare({16'(announced_spare.lines), 16'(announced_spare.beats)}),
            .idat(result_data), .ivld(result_valid), .irdy(result_ready), .m_axis_tdata(leaving), .*
        );
    end else begin : dma
        localparam longint unsigned IN_BYTES = WIDTH * HEIGHT * CHANNELS_IN;
        localparam longint unsigned OUT_BYTES = WIDTH * HEIGHT * SCALE * SCALE * CHANNELS_OUT;

        if (WIDTH != NETWORK_WIDTH || HEIGHT != NETWORK_HEIGHT || IN_BYTES % 8 != 0 || OUT_BYTES % 8 != 0)
            $error("A DMA's frame must be the network's, and whole beats of 8 bytes");

        assign {m_axis_tuser, size_data, size_valid} = '0;

        sonoflow_framing #(.INPUT_BEATS(32'(IN_BYTES / 8)), .OUTPUT_BEATS(32'(OUT_BYTES / 8))) framing (
            .may_start(room_for_frame && frame_can_pass), .*
        );
    end
endmodule
