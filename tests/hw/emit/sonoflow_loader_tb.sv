// SPDX-License-Identifier: MIT
// A good load, and every way in which one can go wrong. The test writes the words and their CRC-32, by zlib.
module sonoflow_loader_case #(int WORDS, parameter FILE);
    import sonoflow_registers::*;

    localparam bit [31:0] ID = 32'h1234_5678, BUILT_CRC = 32'hB017_C0DE;
    localparam bit [31:0] DRAINING = 1 << DRAINING_BIT, OPEN = 1 << OPEN_BIT, INCOMPLETE = 1 << INCOMPLETE_BIT;
    localparam bit [31:0] WRONG_ID = 1 << WRONG_HARDWARE_BIT, WRONG_LENGTH = 1 << WRONG_LENGTH_BIT;
    localparam bit [31:0] WRONG_CRC = 1 << WRONG_CHECKSUM_BIT;

    bit clk, reset_asked, start, write, finish, network_busy;
    logic [31:0] value, status, preset_crc, load_data, preset[WORDS + 1], memory[WORDS];
    logic [23:0] load_address;
    logic settling, weights_whole, load_valid;
    int written = 0, cycles_since_word = 100;

    sonoflow_loader #(.HARDWARE_ID(ID), .WORDS(WORDS), .CRC_FILE("built_crc.dat")) loader (.*);

    always @(posedge clk) begin
        cycles_since_word = load_valid ? 0 : cycles_since_word + 1;
        `CHECK(settling == (cycles_since_word < 64));
    end

    always @(posedge clk) if (load_valid) begin
        `CHECK(load_address < WORDS && !weights_whole && !network_busy);
        memory[load_address] = load_data;
        written++;
    end

    typedef enum bit [3:0] { RESET = 8, START = 4, WRITE = 2, FINISH = 1, WAIT = 0 } command_t;

    task automatic give(command_t command, bit [31:0] argument = 0);
        while (command == FINISH && settling) begin
            #1 clk = 1;
            #1 clk = 0;
        end
        {reset_asked, start, write, finish, value} = {command, argument};
        repeat ($urandom_range(2, 4)) begin
            #1 clk = 1;
            #1 {clk, reset_asked, start, write, finish, value} = {5'b0, $urandom};
        end
    endtask

    task automatic begin_load(int words, int damaged = -1);
        give(START, ID);
        for (int i = 0; i < words; i++) give(WRITE, preset[i % WORDS] ^ 32'(i == damaged) << 31);
    endtask

    task automatic load_well();
        begin_load(WORDS);
        `CHECK(status == (OPEN | INCOMPLETE));
        give(FINISH, preset[WORDS]);
        `CHECK(status == 0 && weights_whole && preset_crc == preset[WORDS]);
        foreach (memory[i]) `CHECK(memory[i] == preset[i]);
    endtask

    task automatic refused(bit [31:0] why, bit whole);
        give(FINISH, preset[WORDS]);
        `CHECK(status == (whole ? why : why | INCOMPLETE) && weights_whole == whole);
    endtask

    initial if ($test$plusargs("sonoflow_loader")) begin
        $readmemh(FILE, preset);
        give(RESET);
        `CHECK(status == 0 && weights_whole && preset_crc == BUILT_CRC);

        // These three touch nothing: another core's preset, words that do not wait for OPEN, and no words.
        give(START, ID ^ 32'h8000_0000);
        for (int i = 0; i < WORDS; i++) give(WRITE, preset[i]);
        refused(WRONG_ID, 1);
        network_busy = 1;
        give(START, ID);
        `CHECK(status == DRAINING && !weights_whole);
        for (int i = 0; i < WORDS; i++) give(WRITE, preset[i]);
        refused(WRONG_LENGTH, 1);
        give(START, ID);
        network_busy = 0;
        give(WAIT);
        `CHECK(status == OPEN && !weights_whole);
        refused(WRONG_LENGTH, 1);
        `CHECK(written == 0 && preset_crc == BUILT_CRC);

        begin_load(WORDS, WORDS - 1);
        refused(WRONG_CRC, 0);
        `CHECK(preset_crc == BUILT_CRC);
        load_well();
        begin_load(WORDS - 1);
        refused(WRONG_LENGTH, WORDS == 1);
        begin_load(WORDS + 1);
        refused(WRONG_LENGTH, 0);
        load_well();

        begin_load(WORDS);
        give(RESET);
        `CHECK(status == INCOMPLETE && !weights_whole);
        refused(WRONG_LENGTH, 0);
        begin_load(0);
        give(FINISH, 0);  // which is the right CRC-32 of no words
        `CHECK(status == (WRONG_LENGTH | INCOMPLETE));
        begin_load(1, 0);  // abandoned
        load_well();
        give(RESET);
        `CHECK(status == 0 && preset_crc == preset[WORDS]);
        $display("passed %m");
    end
endmodule

module sonoflow_loader_tb;
    sonoflow_loader_case #(1, "preset_1.dat") one_word ();
    sonoflow_loader_case #(16, "preset_16.dat") power_of_two ();
    sonoflow_loader_case #(37, "preset_37.dat") longer ();
endmodule
