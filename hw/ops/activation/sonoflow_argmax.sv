// SPDX-License-Identifier: MIT
// y = the least c for which the signed x[c] is largest, for a pixel of FOLD beats.
// A tree with a register after every comparison finds each beat's best, and the last stage keeps the pixel's.
module sonoflow_argmax #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned FOLD
) (
    input  logic clk,
    input  logic rst,

    input  logic [LANES-1:0][WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [7:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (LANES * FOLD < 1 || LANES * FOLD > 256) $error("A byte cannot number %0d classes", LANES * FOLD);

    localparam int unsigned LEVELS = $clog2(LANES);

    assign irdy = !ovld || ordy;

    for (genvar level = 0; level <= LEVELS; level++) begin : levels
        localparam int unsigned COUNT = (LANES + 2 ** level - 1) >> level;

        logic [COUNT-1:0][WIDTH-1:0] scores;
        logic [COUNT-1:0][7:0] lanes;
        logic valid;

        if (level == 0) begin : beat
            assign scores = idat;
            assign valid = ivld;
            for (genvar i = 0; i < COUNT; i++) assign lanes[i] = 8'(i);
        end else begin : round
            for (genvar i = 0; i < COUNT; i++) begin : pairs
                // An odd one out meets itself.
                localparam int unsigned A = 2 * i, B = ((A + 1) << (level - 1)) < LANES ? A + 1 : A;
                wire b_wins = $signed(levels[level-1].scores[B]) > $signed(levels[level-1].scores[A]);
                always_ff @(posedge clk) if (irdy) begin
                    scores[i] <= b_wins ? levels[level-1].scores[B] : levels[level-1].scores[A];
                    lanes[i] <= b_wins ? levels[level-1].lanes[B] : levels[level-1].lanes[A];
                end
            end
            always_ff @(posedge clk) valid <= !rst && (irdy ? levels[level-1].valid : valid);
        end
    end

    logic signed [WIDTH-1:0] best;
    logic [7:0] first_class;  // of this beat
    logic first_beat, last_beat;

    wire signed [WIDTH-1:0] score = levels[LEVELS].scores;
    wire step = irdy && levels[LEVELS].valid;

    sonoflow_counter #(.N(FOLD)) beats (.clk, .rst, .step, .count(), .last(last_beat));

    always_ff @(posedge clk) begin
        if (rst || step) begin
            first_beat <= rst || last_beat;
            first_class <= rst || last_beat ? '0 : first_class + 8'(LANES);
        end
        if (step && (first_beat || score > best)) begin
            best <= score;
            odat <= first_class + levels[LEVELS].lanes;
        end
        if (rst) ovld <= 0;
        else if (irdy) ovld <= step && last_beat;
    end
endmodule
