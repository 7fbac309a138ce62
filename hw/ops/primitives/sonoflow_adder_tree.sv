// SPDX-License-Identifier: MIT
// y = x[0] + x[1] + ..., modulo 2 ** SUM_WIDTH, after $clog2(TERMS) enabled cycles.
// With PLANES the terms are worth what the bits of a signed number are: 1, 2, 4, ... and the last its negative.
//
// The tree is balanced, so no term waits for more than a cycle, and each adder is only as wide as its sum.
(* use_dsp = "no" *)
module sonoflow_adder_tree #(
    int unsigned TERMS,
    int unsigned WIDTH,
    int unsigned SUM_WIDTH,
    bit SIGNED,
    bit PLANES = 0
) (
    input  logic clk,
    input  logic enable,

    input  logic [TERMS-1:0][WIDTH-1:0] x,
    output logic [SUM_WIDTH-1:0] y
);
    if (TERMS < (PLANES ? 2 : 1)) $error("%0d terms are too few", TERMS);

    localparam int unsigned LEVELS = $clog2(TERMS);

    for (genvar level = 0; level <= LEVELS; level++) begin : levels
        for (genvar i = 0; i < 2 ** (LEVELS - level); i++) begin : nodes
            localparam int unsigned FIRST = i * TERMS >> (LEVELS - level);
            localparam int unsigned MIDDLE = (2 * i + 1) * TERMS >> (LEVELS - level + 1);
            localparam int unsigned COUNT = ((i + 1) * TERMS >> (LEVELS - level)) - FIRST;

            logic [SUM_WIDTH-1:0] value;

            if (COUNT == 0) begin : empty
                assign value = '0;
            end else if (level == 0) begin : term
                assign value = SUM_WIDTH'($signed({SIGNED && x[FIRST][WIDTH-1], x[FIRST]}));
            end else begin : adder
                localparam int unsigned NEEDED = WIDTH + (PLANES && COUNT > 1 ? COUNT : $clog2(COUNT));
                localparam int unsigned BITS = NEEDED < SUM_WIDTH ? NEEDED : SUM_WIDTH;
                localparam bit HAS_NEGATIVE = PLANES && FIRST + COUNT == TERMS;

                wire [BITS-1:0] low = BITS'(levels[level-1].nodes[2*i].value);
                wire [BITS-1:0] high = BITS'(levels[level-1].nodes[2*i+1].value << (PLANES ? MIDDLE - FIRST : 0));
                logic [BITS-1:0] sum;

                always_ff @(posedge clk) if (enable) sum <= HAS_NEGATIVE && level == 1 ? low - high : low + high;
                assign value = SUM_WIDTH'($signed({(SIGNED || HAS_NEGATIVE) && sum[BITS-1], sum}));
            end
        end
    end

    assign y = levels[LEVELS].nodes[0].value;
endmodule
