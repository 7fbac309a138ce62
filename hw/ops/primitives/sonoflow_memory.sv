// SPDX-License-Identifier: MIT
// DEPTH rows that start as their file has them. `row` is the one at `address`, one enabled cycle later.
// With LOADABLE, sonoflow_row_loader can rewrite them.
// The file's name is made as FINN's thresholds make theirs, which is a form that Vivado is known to take.
module sonoflow_memory #(
    int unsigned DEPTH,
    int unsigned WIDTH,
    parameter FILES = "",
    int unsigned NUMBER = 0,  // among its node's memories
    parameter STYLE = "block",
    bit LOADABLE = 0,
    localparam int unsigned ADDRESS_BITS = DEPTH > 1 ? $clog2(DEPTH) : 1
) (
    input  logic clk,

    input  logic store,
    input  logic [ADDRESS_BITS-1:0] target,
    input  logic [WIDTH-1:0] new_row,

    input  logic enable,
    input  logic [ADDRESS_BITS-1:0] address,
    output logic [WIDTH-1:0] row
);
    if (DEPTH == 0 || WIDTH == 0) $error("A memory of %0d by %0d is empty", DEPTH, WIDTH);

    if (LOADABLE) begin : loadable
        (* ram_style = STYLE *) logic [WIDTH-1:0] rows[DEPTH];
        initial $readmemh($sformatf("%smemory_%0d.dat", FILES, NUMBER), rows);

        // Not always_ff, which would have to be the only writer of `rows`.
        always @(posedge clk) if (store) rows[target] <= new_row;
        always_ff @(posedge clk) if (enable) row <= rows[address];
    end else begin : fixed
        (* rom_style = STYLE *) logic [WIDTH-1:0] rows[DEPTH];
        initial $readmemh($sformatf("%smemory_%0d.dat", FILES, NUMBER), rows);

        always_ff @(posedge clk) if (enable) row <= rows[address];
    end
endmodule
