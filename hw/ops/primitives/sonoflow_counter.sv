// SPDX-License-Identifier: MIT
// Counts 0, 1, ..., N - 1 and round again. `last` is a register, so that counters chain with little logic.
module sonoflow_counter #(
    int unsigned N,
    localparam int unsigned BITS = N > 1 ? $clog2(N) : 1
) (
    input  logic clk,
    input  logic rst,
    input  logic step,

    output logic [BITS-1:0] count,
    output logic last
);
    if (N == 0) $error("N must not be 0");

    if (N == 1) begin : still
        assign count = 0;
        assign last = 1;
    end else begin : counting
        always_ff @(posedge clk) begin
            if (rst || (step && last)) begin
                count <= 0;
                last <= 0;
            end else if (step) begin
                count <= count + 1'b1;
                last <= count == BITS'(N - 2);
            end
        end
    end
endmodule
