// SPDX-License-Identifier: MIT
// The AXI4-Lite registers, and the reset of everything else. A write has taken effect by its response.
module sonoflow_control
    import sonoflow_registers::*;
#(
    bit [31:0] BUILD_ID,
    bit [31:0] FEATURES,
    bit [31:0] INPUT_SIZE,
    bit [31:0] OUTPUT_SIZE,
    int unsigned PIXELS_PER_BEAT,
    int unsigned PIXEL_BITS,
    int unsigned PRESET_WORDS
) (
    input  logic aclk,
    input  logic aresetn,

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

    output logic reset_asked,  // settings are reset by this, so a write sticks even while `rst` lasts
    output logic rst,

    input  logic frame_in,  // these three are pulses
    input  logic frame_out,
    input  logic framing_error,
    input  logic [31:0] output_crc,  // of the frame, with frame_out

    output logic [8:0] strength,
    output logic [15:0] active_width,
    output logic [15:0] active_height,

    output logic load_start,  // these three are pulses, with their value in s_axil_wdata
    output logic load_write,
    output logic load_finish,
    input  logic load_settling,  // a write to LOAD_FINISH waits for this to end
    input  logic [31:0] load_status,
    input  logic [31:0] preset_crc
);
    localparam bit [15:0] WIDTH = INPUT_SIZE[15:0], HEIGHT = INPUT_SIZE[31:16];
    localparam bit [8:0] FULL_STRENGTH = 256;

    if (WIDTH == 0 || HEIGHT == 0 || 32'(WIDTH) % PIXELS_PER_BEAT != 0)
        $error("A frame of %0d by %0d is not whole beats of %0d pixels", WIDTH, HEIGHT, PIXELS_PER_BEAT);

    // A write is decoded in the cycle in which both its halves are offered, and taken in the next.
    logic writing, soft_reset, clears_status, sets_strength, sets_size;

    wire [11:0] write_offset = {s_axil_awaddr[11:2], 2'b00};
    wire must_wait = writing || s_axil_bvalid || (load_settling && write_offset == LOAD_FINISH_OFFSET);
    wire offered = aresetn && s_axil_awvalid && s_axil_wvalid && !must_wait;
    wire word_offered = offered && &s_axil_wstrb;  // a part of a word is no command to the loader
    wire [31:0] strobed = {{8{s_axil_wstrb[3]}}, {8{s_axil_wstrb[2]}}, {8{s_axil_wstrb[1]}}, {8{s_axil_wstrb[0]}}};
    wire [31:0] written_bits = s_axil_wdata & strobed;
    wire [31:0] new_strength = written_bits | (32'(strength) & ~strobed);
    wire [15:0] new_width = written_bits[15:0] | (active_width & ~strobed[15:0]);
    wire [15:0] new_height = written_bits[31:16] | (active_height & ~strobed[31:16]);
    wire size_fits = new_width != 0 && new_width <= WIDTH && 32'(new_width) % PIXELS_PER_BEAT == 0
        && new_height != 0 && new_height <= HEIGHT;

    assign s_axil_awready = writing;
    assign s_axil_wready = writing;
    assign s_axil_bresp = '0;

    always_ff @(posedge aclk) begin
        writing <= offered;
        s_axil_bvalid <= aresetn && (writing || (s_axil_bvalid && !s_axil_bready));
        soft_reset <= offered && write_offset == CONTROL_OFFSET && written_bits[SOFT_RESET_BIT];
        clears_status <= offered && write_offset == STATUS_OFFSET && written_bits[FRAMING_ERROR_BIT];
        sets_strength <= offered && write_offset == STRENGTH_OFFSET;
        sets_size <= offered && write_offset == ACTIVE_SIZE_OFFSET && size_fits;
        load_start <= word_offered && write_offset == LOAD_START_OFFSET;
        load_write <= word_offered && write_offset == LOAD_DATA_OFFSET;
        load_finish <= word_offered && write_offset == LOAD_FINISH_OFFSET;
    end

    // FINN's matrix unit must see no input for 100 ns after start-up: 64 cycles cover that up to 640 MHz.
    logic [5:0] reset_left = '1;
    logic resetting = 1;

    assign reset_asked = !aresetn || soft_reset;
    assign rst = resetting;

    always_ff @(posedge aclk) begin
        if (reset_asked) reset_left <= '1;
        else if (reset_left != 0) reset_left <= reset_left - 1'b1;
        resetting <= reset_asked || reset_left != 0;
    end

    always_ff @(posedge aclk) begin
        if (reset_asked) begin
            strength <= FULL_STRENGTH;
            {active_height, active_width} <= INPUT_SIZE;
        end else begin
            if (sets_strength) strength <= new_strength[31:8] != 0 ? FULL_STRENGTH : new_strength[8:0];
            if (sets_size) {active_height, active_width} <= {new_height, new_width};
        end
    end

    logic framing_flag;
    logic [31:0] frames_in, frames_out, cycles, since_frame, frame_cycles, frame_crc;

    always_ff @(posedge aclk) begin
        cycles <= aresetn ? cycles + 1 : 0;
        since_frame <= rst || frame_out ? 1 : since_frame + 1;
        if (rst) begin
            {framing_flag, frames_in, frames_out, frame_cycles, frame_crc} <= '0;
        end else begin
            if (framing_error) framing_flag <= 1;
            else if (clears_status) framing_flag <= 0;
            if (frame_in) frames_in <= frames_in + 1;
            if (frame_out) frames_out <= frames_out + 1;
            if (frame_out) {frame_cycles, frame_crc} <= {since_frame, output_crc};
        end
    end

    assign s_axil_arready = !s_axil_rvalid;
    assign s_axil_rresp = '0;

    always_ff @(posedge aclk) begin
        s_axil_rvalid <= aresetn && (s_axil_rvalid ? !s_axil_rready : s_axil_arvalid);
        if (s_axil_arready) begin
            case ({s_axil_araddr[11:2], 2'b00})
                MAGIC_OFFSET: s_axil_rdata <= MAGIC;
                BUILD_ID_OFFSET: s_axil_rdata <= BUILD_ID;
                CONTROL_OFFSET: s_axil_rdata <= 32'(rst) << SOFT_RESET_BIT;
                STATUS_OFFSET: s_axil_rdata <= 32'(framing_flag) << FRAMING_ERROR_BIT;
                FRAMES_IN_OFFSET: s_axil_rdata <= frames_in;
                FRAMES_OUT_OFFSET: s_axil_rdata <= frames_out;
                CYCLES_OFFSET: s_axil_rdata <= cycles;
                FRAME_CYCLES_OFFSET: s_axil_rdata <= frame_cycles;
                INPUT_SIZE_OFFSET: s_axil_rdata <= INPUT_SIZE;
                OUTPUT_SIZE_OFFSET: s_axil_rdata <= OUTPUT_SIZE;
                STRENGTH_OFFSET: s_axil_rdata <= FEATURES[STRENGTH_BIT] ? 32'(strength) : '0;
                ACTIVE_SIZE_OFFSET: s_axil_rdata <= FEATURES[VIDEO_BIT] ? {active_height, active_width} : '0;
                FEATURES_OFFSET: s_axil_rdata <= FEATURES;
                PRESET_WORDS_OFFSET: s_axil_rdata <= PRESET_WORDS;
                PRESET_CRC_OFFSET: s_axil_rdata <= preset_crc;
                LOAD_STATUS_OFFSET: s_axil_rdata <= load_status;
                FRAME_CRC_OFFSET: s_axil_rdata <= frame_crc;
                PIXEL_BITS_OFFSET: s_axil_rdata <= PIXEL_BITS;
                default: s_axil_rdata <= '0;
            endcase
        end
    end
endmodule
