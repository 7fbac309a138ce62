// SPDX-License-Identifier: MIT
// Counts 0, 1, ..., N - 1 - missing and round again. `missing` may change only during a reset.
// It must leave at least two counts, unless MAY_BE_ONE.
module sonoflow_short_counter #(
    int unsigned N,
    bit MAY_BE_ONE = 0,
    localparam int unsigned BITS = N > 1 ? $clog2(N) : 1
) (
    input  logic clk,
    input  logic rst,
    input  logic step,
    input  logic [BITS-1:0] missing,

    output logic [BITS-1:0] count,
    output logic first,
    output logic last
);
    if (N == 0) $error("N must not be 0");

    // From this start, the place before the last is ~missing, which takes no adder to work out.
    localparam logic [BITS-1:0] START = ~BITS'(N - 2);
    logic [BITS-1:0] place;

    assign count = place - START;

    always_ff @(posedge clk) begin
        if (rst || (step && last)) {place, first, last} <= {START, 1'b1, N == 1 || (MAY_BE_ONE && missing == BITS'(N - 1))};
        else if (step) {place, first, last} <= {place + 1'b1, 1'b0, place == ~missing};
    end
endmodule
