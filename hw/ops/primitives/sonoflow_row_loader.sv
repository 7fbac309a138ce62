// SPDX-License-Identifier: MIT
// Gathers a preset's words, low bits first, into the DEPTH rows of a memory in turn.
module sonoflow_row_loader #(
    int unsigned DEPTH,
    int unsigned WIDTH
) (
    input  logic clk,

    input  logic load_restart,  // the next word is the first
    input  logic load_write,
    input  logic [31:0] load_word,

    output logic store = 0,
    output logic [(DEPTH > 1 ? $clog2(DEPTH) : 1)-1:0] target,
    output logic last_target,
    output logic [WIDTH-1:0] row
);
    if (DEPTH == 0 || WIDTH == 0) $error("A memory of %0d by %0d is empty", DEPTH, WIDTH);

    localparam int unsigned WORDS = (WIDTH + 31) / 32;

    logic [32*WORDS-1:0] gathered;
    logic last_word;

    sonoflow_counter #(.N(WORDS)) words (.clk, .rst(load_restart), .step(load_write), .count(), .last(last_word));
    sonoflow_counter #(.N(DEPTH)) rows (.clk, .rst(load_restart), .step(store), .count(target), .last(last_target));

    always_ff @(posedge clk) begin
        if (load_write) gathered <= (32 * WORDS)'({load_word, gathered} >> 32);
        store <= load_write && last_word && !load_restart;  // or it would count towards the new load
    end

    assign row = gathered[WIDTH-1:0];
endmodule
