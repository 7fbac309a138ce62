// SPDX-License-Identifier: MIT
// product = value * digit, where the value is signed and the digit has a few bits. It has no register.
// A wider factor is taken a digit at a time, which keeps the logic shallow and leaves the DSPs to the matrices.
(* use_dsp = "no" *)
module sonoflow_digit_product #(
    int unsigned WIDTH,
    int unsigned DIGIT_WIDTH,
    bit SIGNED_DIGIT = 0  // as the top digit of a signed factor is
) (
    input  logic signed [WIDTH-1:0] value,
    input  logic [DIGIT_WIDTH-1:0] digit,
    output logic signed [WIDTH+DIGIT_WIDTH-1:0] product
);
    if (WIDTH == 0 || DIGIT_WIDTH == 0) $error("The widths must be positive");

    always_comb begin
        product = '0;
        for (int b = 0; b < DIGIT_WIDTH; b++) begin
            automatic logic signed [WIDTH+DIGIT_WIDTH-1:0] part = (WIDTH + DIGIT_WIDTH)'(value) <<< b;

            if (SIGNED_DIGIT && b == DIGIT_WIDTH - 1) product -= digit[b] ? part : '0;
            else product += digit[b] ? part : '0;
        end
    end
endmodule
