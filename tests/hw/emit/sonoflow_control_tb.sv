// SPDX-License-Identifier: MIT
// Every register, through a master that delays each channel at random.
module sonoflow_control_case #(bit [31:0] FEATURES, int PIXELS_PER_BEAT);
    import sonoflow_registers::*;

    localparam bit [31:0] SIZE = {16'd375, 16'd500}, preset_crc = 32'hC0DE_C0DE, load_status = 5;
    localparam bit BLENDS = FEATURES[STRENGTH_BIT], VIDEO = FEATURES[VIDEO_BIT];

    bit aclk, aresetn, s_axil_awvalid, s_axil_wvalid, s_axil_bready, s_axil_arvalid, s_axil_rready;
    bit frame_in, frame_out, framing_error, load_settling;
    logic s_axil_awready, s_axil_wready, s_axil_bvalid, s_axil_arready, s_axil_rvalid;
    logic reset_asked, rst, load_start, load_write, load_finish;
    logic [11:0] s_axil_awaddr, s_axil_araddr;
    logic [31:0] s_axil_wdata, s_axil_rdata, answer;
    logic [31:0] output_crc = 11;
    logic [3:0] s_axil_wstrb;
    logic [1:0] s_axil_bresp, s_axil_rresp;
    logic [8:0] strength;
    logic [15:0] active_width, active_height;
    logic [34:0] load_commands[$];

    sonoflow_control #(
        .BUILD_ID(77), .FEATURES(FEATURES), .INPUT_SIZE(SIZE), .OUTPUT_SIZE(2 * SIZE),
        .PIXELS_PER_BEAT(PIXELS_PER_BEAT), .PIXEL_BITS(12), .PRESET_WORDS(99)
    ) control (.*);

    always @(posedge aclk) begin
        if (load_start || load_write || load_finish)
            load_commands.push_back({load_start, load_write, load_finish, s_axil_wdata});
    end

    task automatic tick(int cycles = 1);
        repeat (cycles) begin
            #1 aclk = 1;
            #1 aclk = 0;
        end
    endtask

    task automatic write(bit [11:0] offset, bit [31:0] data, bit [3:0] strobes = '1);
        {s_axil_awaddr, s_axil_wdata, s_axil_wstrb} = {offset, data, strobes};
        {s_axil_awvalid, s_axil_wvalid} = $urandom_range(0, 2);
        tick($urandom % 3);
        {s_axil_awvalid, s_axil_wvalid} = '1;
        for (int i = 0; i < 9 && !(s_axil_awready && s_axil_wready); i++) tick();
        tick();
        {s_axil_awvalid, s_axil_wvalid, s_axil_wdata} = {2'b00, $urandom};
        tick($urandom % 3);
        `CHECK(s_axil_bvalid && s_axil_bresp == 0);
        s_axil_bready = 1;
        tick();
        s_axil_bready = 0;
        `CHECK(!s_axil_bvalid);
    endtask

    task automatic read(bit [11:0] offset);
        {s_axil_araddr, s_axil_arvalid} = {offset, 1'b1};
        `CHECK(s_axil_arready);
        tick();
        {s_axil_araddr, s_axil_arvalid} = {12'($urandom), 1'b0};
        tick($urandom % 3);
        `CHECK(s_axil_rvalid && s_axil_rresp == 0);
        {answer, s_axil_rready} = {s_axil_rdata, 1'b1};
        tick();
        s_axil_rready = 0;
    endtask

    task automatic reads_as(bit [11:0] offset, bit [31:0] value);
        read(offset);
        if (answer != value) $fatal(1, "%m: offset %h reads %h, not %h", offset, answer, value);
    endtask

    task automatic settings_are(bit [8:0] expected_strength, bit [31:0] size);
        `CHECK(strength == expected_strength && {active_height, active_width} == size);
        reads_as(STRENGTH_OFFSET, BLENDS ? expected_strength : 0);
        reads_as(ACTIVE_SIZE_OFFSET, VIDEO ? size : 0);
    endtask

    initial if ($test$plusargs("sonoflow_control")) begin
        int cycles;
        tick(2);
        aresetn = 1;
        settings_are(256, SIZE);
        write(STRENGTH_OFFSET, 7);
        `CHECK(rst);
        tick(64);
        `CHECK(!rst && strength == 7);

        reads_as(MAGIC_OFFSET, "SONO");
        reads_as(BUILD_ID_OFFSET, 77);
        reads_as(INPUT_SIZE_OFFSET, SIZE);
        reads_as(OUTPUT_SIZE_OFFSET, 2 * SIZE);
        reads_as(FEATURES_OFFSET, FEATURES);
        reads_as(PRESET_WORDS_OFFSET, 99);
        reads_as(PRESET_CRC_OFFSET, preset_crc);
        reads_as(LOAD_STATUS_OFFSET, load_status);
        reads_as(12'h800, 0);

        write(STRENGTH_OFFSET, 257);
        settings_are(256, SIZE);
        write(STRENGTH_OFFSET, 32'hFFFF_0005, 4'b0011);
        settings_are(5, SIZE);
        write(STRENGTH_OFFSET, 32'h0001_0005);
        write(ACTIVE_SIZE_OFFSET, {16'd1, 16'd4});
        settings_are(256, {16'd1, 16'd4});
        write(STRENGTH_OFFSET, 255);
        write(ACTIVE_SIZE_OFFSET, {16'd375, 16'd999}, 4'b1100);
        settings_are(255, {16'd375, 16'd4});
        write(ACTIVE_SIZE_OFFSET, {16'd9, 16'd500});
        write(ACTIVE_SIZE_OFFSET, {16'd376, 16'd8});
        write(ACTIVE_SIZE_OFFSET, {16'd8, 16'd504});
        write(ACTIVE_SIZE_OFFSET, {16'd0, 16'd8});
        write(ACTIVE_SIZE_OFFSET, {16'd8, 16'd0});
        settings_are(255, {16'd9, 16'd500});
        write(ACTIVE_SIZE_OFFSET, {16'd9, 16'd498});
        settings_are(255, {16'd9, PIXELS_PER_BEAT == 4 ? 16'd500 : 16'd498});

        write(LOAD_START_OFFSET, 1);
        load_settling = 1;
        write(LOAD_DATA_OFFSET, 2);
        {s_axil_awaddr, s_axil_awvalid, s_axil_wvalid} = {LOAD_FINISH_OFFSET, 2'b11};
        tick(5);
        `CHECK(!s_axil_bvalid);
        load_settling = 0;
        write(LOAD_FINISH_OFFSET, 3);
        write(LOAD_FINISH_OFFSET, 4, 4'b0000);
        write(LOAD_START_OFFSET, 5, 4'b0000);
        write(LOAD_DATA_OFFSET, 6, 4'b0111);
        `CHECK(load_commands.size() == 3 && load_commands[0] == {3'b100, 32'd1});
        `CHECK(load_commands[1] == {3'b010, 32'd2} && load_commands[2] == {3'b001, 32'd3});

        {frame_in, frame_out, framing_error} = 3'b111;
        tick();
        {frame_out, framing_error} = '0;
        tick(9);
        {frame_in, frame_out} = 2'b01;
        tick();
        {frame_out, output_crc} = '0;
        reads_as(FRAME_CRC_OFFSET, 11);
        reads_as(PIXEL_BITS_OFFSET, 12);
        reads_as(FRAMES_IN_OFFSET, 10);
        reads_as(FRAMES_OUT_OFFSET, 2);
        reads_as(FRAME_CYCLES_OFFSET, 10);
        write(STATUS_OFFSET, 1, 4'b1110);
        write(CONTROL_OFFSET, 2);
        reads_as(STATUS_OFFSET, 1);
        write(STATUS_OFFSET, 1);
        reads_as(STATUS_OFFSET, 0);

        read(CYCLES_OFFSET);
        cycles = answer;
        write(CONTROL_OFFSET, 1);
        reads_as(CONTROL_OFFSET, 1);
        tick(50);
        `CHECK(rst);
        tick(14);
        reads_as(CONTROL_OFFSET, 0);
        reads_as(FRAMES_IN_OFFSET, 0);
        reads_as(FRAME_CRC_OFFSET, 0);
        settings_are(256, SIZE);
        read(CYCLES_OFFSET);
        `CHECK(answer > cycles + 64);

        // A reset of the bus ends a read that is under way.
        s_axil_arvalid = 1;
        tick();
        {s_axil_arvalid, aresetn} = '0;
        tick();
        `CHECK(rst && !s_axil_rvalid);
        $display("passed %m");
    end
endmodule

module sonoflow_control_tb;
    sonoflow_control_case #(0, 1) plain ();
    sonoflow_control_case #(3, 2) video ();
    sonoflow_control_case #(6, 4) loadable ();
endmodule
