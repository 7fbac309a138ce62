// SPDX-License-Identifier: MIT
// y = a[0] * b[0] + ... + a[TERMS-1] * b[TERMS-1], all signed, modulo 2 ** WIDTH. It is a pipeline that moves
// when `advance` is high. Each a is multiplied by one hexadecimal digit of its b at a time, and a tree with
// a register after every adder sums those. That keeps the logic shallow and leaves the DSPs to the matrices.
(* use_dsp = "no" *)
module sonoflow_dot #(
    int unsigned TERMS,
    int unsigned A_WIDTH,
    int unsigned B_WIDTH,
    int unsigned WIDTH
) (
    input  logic clk,
    input  logic rst,
    input  logic advance,

    input  logic [TERMS-1:0][A_WIDTH-1:0] a,
    input  logic [TERMS-1:0][B_WIDTH-1:0] b,
    input  logic ivld,

    output logic [WIDTH-1:0] y,
    output logic ovld
);
    if (TERMS < 1 || A_WIDTH < 1 || B_WIDTH < 1 || WIDTH < 1) $error("TERMS and the widths must be positive");

    localparam int unsigned DIGITS = (B_WIDTH + 3) / 4;
    localparam int unsigned LEVELS = $clog2(TERMS * DIGITS);

    for (genvar level = 0; level <= LEVELS; level++) begin : levels
        localparam int unsigned COUNT = (TERMS * DIGITS + 2 ** level - 1) >> level;

        logic [COUNT-1:0][WIDTH-1:0] sums;
        logic valid;

        if (level == 0) begin : products
            for (genvar i = 0; i < COUNT; i++) begin : digits
                localparam int unsigned PLACE = 4 * (i % DIGITS);
                wire [4*DIGITS-1:0] factor = (4 * DIGITS)'($signed(b[i/DIGITS]));
                wire signed [4:0] digit = {PLACE + 4 == 4 * DIGITS && factor[PLACE+3], factor[PLACE+:4]};
                wire signed [A_WIDTH+4:0] product = digit * $signed(a[i/DIGITS]);
                always_ff @(posedge clk) if (advance) sums[i] <= WIDTH'(product) << PLACE;
            end
            always_ff @(posedge clk) valid <= !rst && (advance ? ivld : valid);
        end else begin : adders
            // An odd sum out is added to zero.
            wire [2*COUNT-1:0][WIDTH-1:0] terms = (2 * COUNT * WIDTH)'(levels[level-1].sums);
            for (genvar i = 0; i < COUNT; i++) begin : pairs
                always_ff @(posedge clk) if (advance) sums[i] <= terms[2*i] + terms[2*i+1];
            end
            always_ff @(posedge clk) valid <= !rst && (advance ? levels[level-1].valid : valid);
        end
    end

    assign y = levels[LEVELS].sums;
    assign ovld = levels[LEVELS].valid;
endmodule
