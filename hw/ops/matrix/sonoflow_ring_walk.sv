// SPDX-License-Identifier: MIT
// Walks round a ring of DEPTH addresses a stretch at a time, and passes over each stretch once or more.
module sonoflow_ring_walk #(
    int unsigned DEPTH,
    localparam int unsigned BITS = $clog2(DEPTH)
) (
    input  logic clk,
    input  logic rst,

    input  logic step,
    input  logic ends_pass,  // with this step
    input  logic last_pass,

    output logic [BITS-1:0] address
);
    if (DEPTH < 2) $error("DEPTH is %0d, and must be 2 or more", DEPTH);

    logic [BITS-1:0] start;
    wire [BITS-1:0] next = address == BITS'(DEPTH - 1) ? '0 : address + 1'b1;

    always_ff @(posedge clk) begin
        if (rst) {address, start} <= '0;
        else if (step) begin
            address <= ends_pass && !last_pass ? start : next;
            if (ends_pass && last_pass) start <= next;
        end
    end
endmodule
