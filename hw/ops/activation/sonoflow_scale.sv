// SPDX-License-Identifier: MIT
// y = (multiplier * x + offset) >>> WIDTH, all signed, with constants that repeat every FOLD beats.
// WIDTH must be a multiple of four: each pipeline stage takes one hexadecimal digit of x, which keeps
// the logic shallow and leaves the DSPs to the convolutions.
(* use_dsp = "no" *)
module sonoflow_scale #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned FOLD,
    int unsigned RESULT_WIDTH,
    int unsigned MULTIPLIER_WIDTH,
    int unsigned OFFSET_WIDTH,
    parameter FILES = "",
    bit LOADABLE = 0
) (
    input  logic clk,
    input  logic rst,

    input  logic load_restart,
    input  logic load_write,
    input  logic [31:0] load_word,

    input  logic [LANES-1:0][WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [LANES-1:0][RESULT_WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (WIDTH % 4 != 0) $error("WIDTH is %0d, which is not a multiple of four", WIDTH);

    localparam int unsigned DIGITS = WIDTH / 4;

    logic [DIGITS+1:0] valid;
    logic has_constants;
    struct packed {
        logic signed [OFFSET_WIDTH-1:0] offset;
        logic signed [MULTIPLIER_WIDTH-1:0] multiplier;
    } [LANES-1:0] constants;

    wire advance = !ovld || ordy;

    assign ovld = valid[DIGITS+1];
    assign irdy = advance && has_constants;

    sonoflow_weights #(
        .DEPTH(FOLD), .WIDTH($bits(constants)), .FILES(FILES), .STYLE("distributed"),
        .LOADABLE(LOADABLE)
    ) memory (
        .clk, .rst, .load_restart, .load_write, .load_word,
        .odat(constants), .ovld(has_constants), .ordy(ivld && advance)
    );

    always_ff @(posedge clk) begin
        if (rst) valid <= '0;
        else if (advance) valid <= {valid[DIGITS:0], ivld && has_constants};
    end

    for (genvar lane = 0; lane < LANES; lane++) begin : lanes
        // The offset's whole part skips the stages, so that their adders stay short.
        localparam int unsigned SUM_WIDTH = 2 + (MULTIPLIER_WIDTH + 4 > WIDTH ? MULTIPLIER_WIDTH + 4 : WIDTH);

        for (genvar d = 0; d <= DIGITS; d++) begin : stages
            logic [WIDTH-1:0] rest;
            logic signed [MULTIPLIER_WIDTH-1:0] multiplier;
            logic signed [SUM_WIDTH-1:0] sum;
            logic [RESULT_WIDTH-1:0] whole;

            if (d == 0) begin : load
                wire [WIDTH+RESULT_WIDTH-1:0] offset = (WIDTH + RESULT_WIDTH)'($signed(constants[lane].offset));
                always_ff @(posedge clk) if (advance) begin
                    rest <= idat[lane];
                    multiplier <= constants[lane].multiplier;
                    sum <= SUM_WIDTH'(offset[WIDTH-1:0]);
                    whole <= offset[WIDTH+:RESULT_WIDTH];
                end
            end else begin : accumulate
                logic signed [MULTIPLIER_WIDTH+3:0] product;

                sonoflow_digit_product #(.WIDTH(MULTIPLIER_WIDTH), .DIGIT_WIDTH(4), .SIGNED_DIGIT(d == DIGITS)) multiply (
                    .value(stages[d-1].multiplier), .digit(stages[d-1].rest[3:0]), .product
                );

                always_ff @(posedge clk) if (advance) begin
                    rest <= stages[d-1].rest >> 4;
                    multiplier <= stages[d-1].multiplier;
                    sum <= (stages[d-1].sum + SUM_WIDTH'(product)) >>> 4;
                    whole <= stages[d-1].whole;
                end
            end
        end

        always_ff @(posedge clk) if (advance) odat[lane] <= RESULT_WIDTH'(stages[DIGITS].sum) + stages[DIGITS].whole;
    end
endmodule
