// SPDX-License-Identifier: MIT
// sum = a * share + b * (WHOLE - share) + 128, four enabled cycles later, where WHOLE is 255 or 256.
// It is worked out as WHOLE * b + share * (a - b), which needs one multiplier, in LUTs.
module sonoflow_mix #(
    int unsigned WHOLE,
    localparam int unsigned SHARE_WIDTH = $clog2(WHOLE + 1)
) (
    input  logic clk,
    input  logic enable,

    input  logic [7:0] a,
    input  logic [7:0] b,
    input  logic [SHARE_WIDTH-1:0] share,
    output logic [15:0] sum
);
    if (WHOLE != 255 && WHOLE != 256) $error("WHOLE is %0d, which is neither 255 nor 256", WHOLE);

    logic signed [8:0] difference;
    logic [8:0] digits;
    logic [7:0] b1, b2;
    logic signed [11:0] products[3];  // of the difference and each octal digit of the share
    logic [15:0] lower, upper;

    for (genvar i = 0; i < 3; i++) begin : octal_digits
        logic signed [11:0] product;

        sonoflow_digit_product #(.WIDTH(9), .DIGIT_WIDTH(3)) multiply (.value(difference), .digit(digits[3*i+:3]), .product);
        always_ff @(posedge clk) if (enable) products[i] <= product;
    end

    always_ff @(posedge clk) if (enable) begin
        difference <= 9'(a) - 9'(b);
        digits <= 9'(share);
        b1 <= b;

        b2 <= b1;

        lower <= 16'(products[0]) + (16'(products[1]) << 3);
        upper <= (16'(products[2]) << 6) + {b2, 8'd128} - (WHOLE == 255 ? 16'(b2) : 16'd0);

        sum <= lower + upper;
    end
endmodule
