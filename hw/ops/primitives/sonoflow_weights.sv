// SPDX-License-Identifier: MIT
// Streams the DEPTH rows of FILE, over and over. With LOADABLE they can be rewritten in order, 32 bits at
// a time and low bits first. FINN's own streamer pays a LUT and two flip-flops for every bit of its width.
module sonoflow_weights #(
    int unsigned DEPTH,
    int unsigned WIDTH,
    parameter FILE = "",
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

    typedef logic [(DEPTH > 1 ? $clog2(DEPTH) : 1)-1:0] address_t;
    address_t next;
    wire advance = !ovld || ordy;

    sonoflow_counter #(.N(DEPTH)) reads (.clk, .rst, .step(advance), .count(next), .last());

    always_ff @(posedge clk) ovld <= !rst;

    if (!LOADABLE) begin : fixed
        (* rom_style = STYLE *) logic [WIDTH-1:0] rows[DEPTH];
        initial $readmemh(FILE, rows);

        always_ff @(posedge clk) if (advance) odat <= rows[next];
    end else begin : loadable
        (* ram_style = STYLE *) logic [WIDTH-1:0] rows[DEPTH];
        initial $readmemh(FILE, rows);

        logic [WIDTH-1:0] row;
        logic store;
        address_t target, offered;

        sonoflow_row_loader #(.DEPTH(DEPTH), .WIDTH(WIDTH)) loader (
            .clk, .load_restart, .load_write, .load_word, .store, .target, .last_target(), .row
        );

        // Not always_ff, which would have to be the only writer of `rows`.
        always @(posedge clk) if (store) rows[target] <= row;

        // The row on offer is read again in every cycle, so that it is never one from before a load.
        always_ff @(posedge clk) begin
            if (advance) offered <= next;
            odat <= rows[advance ? next : offered];
        end
    end
endmodule
