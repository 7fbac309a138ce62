// SPDX-License-Identifier: MIT
// Streams the DEPTH rows of a memory, over and over. With LOADABLE they can be rewritten in order, 32 bits at
// a time and low bits first. FINN's own streamer pays a LUT and two flip-flops for every bit of its width.
module sonoflow_weights #(
    int unsigned DEPTH,
    int unsigned WIDTH,
    parameter FILES = "",
    parameter STYLE = "block",
    bit LOADABLE = 0
) (
    input  logic clk,
    input  logic rst,

    input  logic load_restart,  // the next word is the first
    input  logic load_write,
    input  logic [31:0] load_word,

    output logic [WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (DEPTH == 0 || WIDTH == 0) $error("A memory of %0d by %0d is empty", DEPTH, WIDTH);

    logic [(DEPTH > 1 ? $clog2(DEPTH) : 1)-1:0] next, offered, target;
    logic [WIDTH-1:0] new_row;
    logic store;
    wire advance = !ovld || ordy;

    sonoflow_counter #(.N(DEPTH)) reads (.clk, .rst, .step(advance), .count(next), .last());

    always_ff @(posedge clk) begin
        ovld <= !rst;
        if (advance) offered <= next;
    end

    if (LOADABLE) begin : loading
        sonoflow_row_loader #(.DEPTH(DEPTH), .WIDTH(WIDTH)) loader (
            .clk, .load_restart, .load_write, .load_word, .store, .target, .last_target(), .row(new_row)
        );
    end else begin : fixed
        assign {store, target, new_row} = '0;
    end

    // A loadable row on offer is read again in every cycle, so that it is never one from before a load.
    sonoflow_memory #(.DEPTH(DEPTH), .WIDTH(WIDTH), .FILES(FILES), .STYLE(STYLE), .LOADABLE(LOADABLE)) memory (
        .clk, .store, .target, .new_row,
        .enable(LOADABLE || advance), .address(LOADABLE && !advance ? offered : next), .row(odat)
    );
endmodule
