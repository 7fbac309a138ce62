// SPDX-License-Identifier: MIT
// For each output, y = the sum of x[k][0] * w[k][0] + x[k][1] * w[k][1] over the steps k, with no DSP.
// Step k takes its operands k cycles after step 0, x a cycle before w. y comes 1 + $clog2(WEIGHT_WIDTH) cycles
// after the last w.
//
// Each bit of the weights has a chain of adders, to which a step adds 0, either value or their sum, as that bit
// of its two weights says, in one LUT a bit. The values' sum is made once for all the outputs.
(* use_dsp = "no" *)
module sonoflow_lut_chain #(
    int unsigned CARRY_BITS,
    int unsigned STEPS,
    int unsigned OUTPUTS,
    int unsigned WIDTH,
    int unsigned WEIGHT_WIDTH,
    int unsigned SUM_WIDTH,
    bit SIGNED
) (
    input  logic clk,

    input  logic [STEPS-1:0][1:0][WIDTH-1:0] x,
    input  logic [STEPS-1:0][OUTPUTS-1:0][1:0][WEIGHT_WIDTH-1:0] w,
    output logic [OUTPUTS-1:0][SUM_WIDTH-1:0] y
);
    if (STEPS == 0 || OUTPUTS == 0) $error("%0d steps of %0d outputs are none", STEPS, OUTPUTS);

    for (genvar k = 0; k < STEPS; k++) begin : steps
        localparam int unsigned BITS = WIDTH + $clog2(2 * (k + 1));

        wire [1:0][WIDTH:0] pair = {SIGNED && x[k][1][WIDTH-1], x[k][1], SIGNED && x[k][0][WIDTH-1], x[k][0]};
        logic [WIDTH:0] first, second, both;

        always_ff @(posedge clk) {first, second, both} <= {pair[0], pair[1], pair[0] + pair[1]};

        for (genvar o = 0; o < OUTPUTS; o++) begin : outputs
            for (genvar b = 0; b < WEIGHT_WIDTH; b++) begin : planes
                wire [1:0] pick = {w[k][o][1][b], w[k][o][0][b]};
                logic [BITS-1:0] sum;
                wire signed [BITS:0] value = {SIGNED && sum[BITS-1], sum};

                if (k == 0) begin : start
                    always_ff @(posedge clk) sum <= pick[1] ? (pick[0] ? both : second) : (pick[0] ? first : '0);
                end else begin : add
                    logic [BITS-1:0] next;

                    sonoflow_choosing_adder #(.CARRY_BITS(CARRY_BITS), .WIDTH(WIDTH + 1), .SUM_WIDTH(BITS), .SIGNED(SIGNED)) adder (
                        .pick, .first, .second, .both, .so_far(BITS'(steps[k-1].outputs[o].planes[b].value)), .sum(next)
                    );
                    always_ff @(posedge clk) sum <= next;
                end
            end
        end
    end

    localparam int unsigned PLANE_WIDTH = WIDTH + $clog2(2 * STEPS);

    for (genvar o = 0; o < OUTPUTS; o++) begin : outputs
        logic [WEIGHT_WIDTH-1:0][PLANE_WIDTH-1:0] sums;

        for (genvar b = 0; b < WEIGHT_WIDTH; b++) assign sums[b] = steps[STEPS-1].outputs[o].planes[b].sum;

        sonoflow_adder_tree #(
            .TERMS(WEIGHT_WIDTH), .WIDTH(PLANE_WIDTH), .SUM_WIDTH(SUM_WIDTH), .SIGNED(SIGNED), .PLANES(1)
        ) tree (.clk, .enable(1'b1), .x(sums), .y(y[o]));
    end
endmodule
