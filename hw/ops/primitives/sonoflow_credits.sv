// SPDX-License-Identifier: MIT
// Counts credits, such as the free places of a queue, between 0 and MOST.
// It holds one less than the count, so that `any` is a register.
module sonoflow_credits #(
    int unsigned MOST,
    int unsigned START
) (
    input  logic clk,
    input  logic rst,

    input  logic up,
    input  logic down,
    output logic any
);
    if (START > MOST) $error("Credits of at most %0d cannot start at %0d", MOST, START);

    localparam int unsigned BITS = $clog2(MOST + 1) + 1;
    logic [BITS-1:0] one_less;

    always_ff @(posedge clk) begin
        if (rst) one_less <= BITS'(START - 1);
        else if (up != down) one_less <= one_less + {{(BITS - 1){down}}, 1'b1};
    end

    assign any = !one_less[BITS-1];
endmodule
