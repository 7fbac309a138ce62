// SPDX-License-Identifier: MIT
// y = a[0] * b[0] + ... + a[TERMS-1] * b[TERMS-1], all signed, modulo 2 ** WIDTH. It is a pipeline that moves
// when `advance` is high. Each a is multiplied by one hexadecimal digit of its b at a time, and a tree sums those.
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

    logic [TERMS*DIGITS-1:0][WIDTH-1:0] products;
    logic [LEVELS:0] valid;

    for (genvar i = 0; i < TERMS * DIGITS; i++) begin : digits
        localparam int unsigned PLACE = 4 * (i % DIGITS);

        wire [4*DIGITS-1:0] factor = (4 * DIGITS)'($signed(b[i/DIGITS]));
        logic signed [A_WIDTH+3:0] product;

        sonoflow_digit_product #(.WIDTH(A_WIDTH), .DIGIT_WIDTH(4), .SIGNED_DIGIT(PLACE + 4 == 4 * DIGITS)) multiply (
            .value(a[i/DIGITS]), .digit(factor[PLACE+:4]), .product
        );
        always_ff @(posedge clk) if (advance) products[i] <= WIDTH'(product) << PLACE;
    end

    sonoflow_adder_tree #(.TERMS(TERMS * DIGITS), .WIDTH(WIDTH), .SUM_WIDTH(WIDTH), .SIGNED(1)) tree (
        .clk, .enable(advance), .x(products), .y
    );

    always_ff @(posedge clk) begin
        if (rst) valid <= '0;
        else if (advance) valid <= (LEVELS + 1)'({valid, ivld});
    end

    assign ovld = valid[LEVELS];
endmodule
