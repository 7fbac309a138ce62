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
    int unsigned NETWORK_WIDTH,  // video is padded to this size
    int unsigned NETWORK_HEIGHT,
    int unsigned SCALE,
    int unsigned CHANNELS_IN,
    int unsigned CHANNELS_OUT,
    int unsigned PIXELS_PER_BEAT,  // of video
    int unsigned BUFFER_BEATS,  // of video, for the lines that wait for the network
    int unsigned PRESET_WORDS,
    parameter CRC_FILE = "",
    localparam int unsigned IN_BITS = FEATURES[VIDEO_BIT] ? 8 * CHANNELS_IN * PIXELS_PER_BEAT : 64,
    localparam int unsigned OUT_BITS = FEATURES[VIDEO_BIT] ? 8 * CHANNELS_OUT * PIXELS_PER_BEAT : 64
) (
    input  logic aclk,
    input  logic aresetn,

    input  logic [IN_BITS-1:0] s_axis_tdata,
    input  logic s_axis_tvalid,
    output logic s_axis_tready,
    input  logic s_axis_tuser,
    input  logic s_axis_tlast,

    output logic [OUT_BITS-1:0] m_axis_tdata,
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

    output logic [IN_BITS-1:0] pixels_data,
    output logic pixels_valid,
    input  logic pixels_ready,

    input  logic [OUT_BITS-1:0] result_data,
    input  logic result_valid,
    output logic result_ready,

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

    // Where a byte of the network's beat lies in video's. The network has R, G, B, and UG934 has G, B, R.
    function automatic int unsigned in_video(int unsigned place, int unsigned channels);
        return channels == 3 ? place - place % 3 + (place + 2) % 3 : place;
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
        .PIXELS_PER_BEAT(PIXELS_PER_BEAT), .PRESET_WORDS(PRESET_WORDS)
    ) control (.*);

    sonoflow_crc #(.WIDTH(OUT_BITS)) checksum (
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

        typedef struct packed {
            logic starts_frame, ends_line, ends_frame;
            logic [IN_BITS-1:0] data;
        } beat_t;

        beat_t checked, buffered;
        logic [IN_BITS-1:0] padded;
        logic [OUT_BITS-1:0] uncropped;
        logic push, room_for_beat, buffered_valid, buffered_ready, backlog;

        wire [BEAT_BITS-1:0] active_beats = BEAT_BITS'(32'(active_width) / PIXELS_PER_BEAT);
        wire [LINE_BITS-1:0] active_lines = LINE_BITS'(active_height);

        assign frame_in = frame_start;

        always_ff @(posedge clk) s_axis_tready <= !rst && room_for_beat && room_for_frame;

        sonoflow_video_check #(.WIDTH(IN_BITS), .BEAT_BITS(BEAT_BITS), .LINE_BITS(LINE_BITS)) check (
            .wanted(frame_can_pass), .odat(checked.data),
            .starts_frame(checked.starts_frame), .ends_line(checked.ends_line), .ends_frame(checked.ends_frame), .*
        );

        // The late pushes are for the register on tready, the check's two stages, and the end of an overrun frame.
        sonoflow_queue #(.WIDTH(IN_BITS + 3), .DEPTH(BUFFER_BEATS), .LATE_PUSHES(4), .STYLE("block")) lines (
            .clk, .rst, .idat(checked), .push, .room(room_for_beat),
            .odat(buffered), .ovld(buffered_valid), .ordy(buffered_ready)
        );

        sonoflow_video_pad #(.WIDTH(IN_BITS), .BEATS(BEATS), .LINES(NETWORK_HEIGHT)) pad (
            .clk, .rst, .idat(buffered.data), .ivld(buffered_valid), .irdy(buffered_ready),
            .starts_frame(buffered.starts_frame), .ends_line(buffered.ends_line), .ends_frame(buffered.ends_frame),
            .odat(padded), .ovld(pixels_valid), .ordy(pixels_ready), .busy(backlog)
        );

        for (genvar i = 0; i < IN_BITS / 8; i++) assign pixels_data[8*i+:8] = padded[8*in_video(i, CHANNELS_IN)+:8];
        for (genvar i = 0; i < OUT_BITS / 8; i++) assign uncropped[8*in_video(i, CHANNELS_OUT)+:8] = result_data[8*i+:8];

        sonoflow_video_crop #(
            .WIDTH(OUT_BITS), .BEATS(BEATS), .LINES(NETWORK_HEIGHT), .SCALE(SCALE), .MOST_FRAMES(MOST_FRAMES)
        ) crop (.idat(uncropped), .ivld(result_valid), .irdy(result_ready), .*);
    end else begin : dma
        localparam longint unsigned IN_BYTES = WIDTH * HEIGHT * CHANNELS_IN;
        localparam longint unsigned OUT_BYTES = WIDTH * HEIGHT * SCALE * SCALE * CHANNELS_OUT;

        if (WIDTH != NETWORK_WIDTH || HEIGHT != NETWORK_HEIGHT || IN_BYTES % 8 != 0 || OUT_BYTES % 8 != 0)
            $error("A DMA's frame must be the network's, and whole beats of 8 bytes");

        assign m_axis_tuser = 0;

        sonoflow_framing #(.INPUT_BEATS(32'(IN_BYTES / 8)), .OUTPUT_BEATS(32'(OUT_BYTES / 8))) framing (
            .may_start(room_for_frame && frame_can_pass), .*
        );
    end
endmodule
