// SPDX-License-Identifier: MIT
// Writes a preset into the network's memories, and vouches for them with `weights_whole`.
// No word is written while a frame needs the old weights. From the first word on, the weights are whole again
// only after exactly WORDS words with the right CRC-32. A reset ends a load but leaves the memories as they
// are, so it leaves `incomplete` too. The three commands come at least two cycles apart.
module sonoflow_loader
    import sonoflow_registers::*;
#(
    bit [31:0] HARDWARE_ID,
    int unsigned WORDS,
    parameter CRC_FILE  // holds the built weights' CRC-32, so that the Verilog is the same for any weights
) (
    input  logic clk,
    input  logic reset_asked,

    input  logic start,  // with the preset's hardware id in `value`
    input  logic write,  // with a word
    input  logic finish,  // with the CRC-32, and not while `settling`
    input  logic [31:0] value,
    output logic settling,
    output logic [31:0] status,
    output logic [31:0] preset_crc,

    input  logic network_busy,
    output logic weights_whole,

    output logic load_valid,
    output logic [23:0] load_address,
    output logic [31:0] load_data
);
    if (WORDS == 0 || WORDS > 1 << 24) $error("WORDS is %0d, and must be from 1 to 2**24", WORDS);

    logic [$clog2(WORDS + 1)-1:0] count;
    logic [31:0] crc;
    logic draining, open, wrong_hardware, wrong_length, wrong_checksum;
    logic incomplete = 0, loaded = 0;

    wire full = 32'(count) == WORDS;
    wire writes = write && open && !full;
    wire succeeds = finish && open && full && value == crc;

    sonoflow_crc #(.WIDTH(32)) checksum (.clk, .restart(start), .step(load_valid), .word(load_data), .crc, .next_crc());

    assign load_address = 24'(count);
    assign weights_whole = !(draining || open || incomplete);

    always_ff @(posedge clk) begin
        load_valid <= writes;
        load_data <= value;
        if (start) count <= 0;
        else if (load_valid) count <= count + 1'b1;
    end

    always_ff @(posedge clk) begin
        if (reset_asked) begin
            {draining, open, wrong_hardware, wrong_length, wrong_checksum} <= '0;
        end else if (start) begin
            draining <= value == HARDWARE_ID;
            wrong_hardware <= value != HARDWARE_ID;
            {open, wrong_length, wrong_checksum} <= '0;
        end else if (finish || (write && !writes)) begin
            {draining, open} <= '0;
            if (finish && open && full) wrong_checksum <= !succeeds;
            else if (!wrong_hardware) wrong_length <= 1;
        end else if (draining && !network_busy) begin
            {draining, open} <= 2'b01;
        end
    end

    // A threshold travels down its search pipeline to its memory, two cycles for each bit of the result, and
    // a reset on the way would lose it. So a load is not finished until its last word must have arrived.
    logic [6:0] cycles_since_write = '1;

    assign settling = !cycles_since_write[6];

    always_ff @(posedge clk) begin
        if (writes) cycles_since_write <= 0;
        else if (settling) cycles_since_write <= cycles_since_write + 1'b1;
    end

    (* ram_style = "distributed" *) logic [31:0] built_crc[1];
    logic [31:0] loaded_crc;

    initial $readmemh(CRC_FILE, built_crc);

    always_ff @(posedge clk) begin
        if (writes) incomplete <= 1;
        if (succeeds) {incomplete, loaded, loaded_crc} <= {2'b01, crc};
    end

    assign preset_crc = loaded ? loaded_crc : built_crc[0];

    always_comb begin
        status = '0;
        status[DRAINING_BIT] = draining;
        status[OPEN_BIT] = open;
        status[INCOMPLETE_BIT] = incomplete;
        status[WRONG_HARDWARE_BIT] = wrong_hardware;
        status[WRONG_LENGTH_BIT] = wrong_length;
        status[WRONG_CHECKSUM_BIT] = wrong_checksum;
    end
endmodule
