// SPDX-License-Identifier: MIT
// For each pixel and each of PE outputs, y = the sum of x * w over STEPS steps of GROUP values.
// The first IN_DSPS values of each step are multiplied in DSPs, and the others in LUTs, two to a chain.
// Step k takes its operands k cycles after step 0, x a cycle before w. y comes LATENCY cycles after the last w.
module sonoflow_products #(
    int unsigned DSP_VERSION,
    int unsigned STEPS,
    int unsigned GROUP,
    int unsigned IN_DSPS,
    int unsigned OUTPUTS_IN_A_DSP,
    int unsigned PE,
    int unsigned PIXELS,
    int unsigned WIDTH,
    int unsigned WEIGHT_WIDTH,
    int unsigned SUM_WIDTH,
    bit SIGNED,
    bit NARROW,
    int unsigned LATENCY
) (
    input  logic clk,

    input  logic [STEPS-1:0][GROUP-1:0][PIXELS-1:0][WIDTH-1:0] x,
    input  logic [STEPS-1:0][PE-1:0][GROUP-1:0][WEIGHT_WIDTH-1:0] w,
    output logic [PIXELS-1:0][PE-1:0][SUM_WIDTH-1:0] y
);
    localparam int unsigned CHAINS = IN_DSPS + (GROUP - IN_DSPS + 1) / 2;
    localparam int unsigned IN_LUTS_CYCLES = 1 + $clog2(WEIGHT_WIDTH), CHAIN_CYCLES = IN_DSPS > 0 ? 5 : IN_LUTS_CYCLES;
    localparam int unsigned NEEDED = WIDTH + WEIGHT_WIDTH + $clog2((IN_DSPS < GROUP ? 2 : 1) * STEPS);
    localparam int unsigned BITS = NEEDED < SUM_WIDTH ? NEEDED : SUM_WIDTH;  // of a chain's sum

    if (IN_DSPS > GROUP) $error("%0d of a step's %0d values cannot be in DSPs", IN_DSPS, GROUP);
    if (LATENCY != CHAIN_CYCLES + $clog2(CHAINS) || IN_LUTS_CYCLES > CHAIN_CYCLES) $error("The latency is not %0d", LATENCY);

    logic [BITS-1:0] sums[PIXELS][PE][CHAINS];

    for (genvar chain = 0; chain < IN_DSPS; chain++) begin : in_dsps
        for (genvar first = 0; first < PE; first += OUTPUTS_IN_A_DSP) begin : cascades
            localparam int unsigned OUTPUTS = PE - first < OUTPUTS_IN_A_DSP ? PE - first : OUTPUTS_IN_A_DSP;

            logic [STEPS-1:0][PIXELS-1:0][WIDTH-1:0] values;
            logic [STEPS-1:0][OUTPUTS-1:0][WEIGHT_WIDTH-1:0] weights;
            logic [OUTPUTS-1:0][PIXELS-1:0][BITS-1:0] results;

            for (genvar k = 0; k < STEPS; k++) assign values[k] = x[k][chain];
            for (genvar o = 0; o < OUTPUTS; o++) begin : outputs
                for (genvar k = 0; k < STEPS; k++) assign weights[k][o] = w[k][first+o][chain];
                for (genvar pixel = 0; pixel < PIXELS; pixel++) assign sums[pixel][first+o][chain] = results[o][pixel];
            end

            sonoflow_dsp_chain #(
                .DSP_VERSION(DSP_VERSION), .STEPS(STEPS), .OUTPUTS(OUTPUTS), .PIXELS(PIXELS), .WIDTH(WIDTH),
                .WEIGHT_WIDTH(WEIGHT_WIDTH), .SUM_WIDTH(BITS), .SIGNED(SIGNED), .NARROW(NARROW)
            ) cascade (.clk, .x(values), .w(weights), .y(results));
        end
    end

    for (genvar chain = IN_DSPS; chain < CHAINS; chain++) begin : in_luts
        localparam int unsigned FIRST = 2 * chain - IN_DSPS;

        for (genvar pixel = 0; pixel < PIXELS; pixel++) begin : pixels
            logic [STEPS-1:0][1:0][WIDTH-1:0] values;
            logic [STEPS-1:0][PE-1:0][1:0][WEIGHT_WIDTH-1:0] weights;
            logic [PE-1:0][BITS-1:0] results, in_step;

            for (genvar k = 0; k < STEPS; k++) begin : steps
                for (genvar i = 0; i < 2; i++) begin : pair
                    localparam bit IS_REAL = FIRST + i < GROUP;  // an odd one out is paired with 0
                    localparam int unsigned PLACE = IS_REAL ? FIRST + i : FIRST;

                    assign values[k][i] = IS_REAL ? x[k][PLACE][pixel] : '0;
                    for (genvar o = 0; o < PE; o++) assign weights[k][o][i] = IS_REAL ? w[k][o][PLACE] : '0;
                end
            end
            for (genvar o = 0; o < PE; o++) assign sums[pixel][o][chain] = in_step[o];

            sonoflow_lut_chain #(
                .CARRY_BITS(DSP_VERSION == 1 ? 4 : 8), .STEPS(STEPS), .OUTPUTS(PE), .WIDTH(WIDTH),
                .WEIGHT_WIDTH(WEIGHT_WIDTH), .SUM_WIDTH(BITS), .SIGNED(SIGNED)
            ) adders (.clk, .x(values), .w(weights), .y(results));
            sonoflow_delay #(.WIDTH(PE * BITS), .CYCLES(CHAIN_CYCLES - IN_LUTS_CYCLES)) for_dsps (
                .clk, .rst(1'b0), .x(results), .y(in_step)
            );
        end
    end

    for (genvar pixel = 0; pixel < PIXELS; pixel++) begin : pixels
        for (genvar o = 0; o < PE; o++) begin : outputs
            logic [CHAINS-1:0][BITS-1:0] terms;

            for (genvar chain = 0; chain < CHAINS; chain++) assign terms[chain] = sums[pixel][o][chain];

            sonoflow_adder_tree #(.TERMS(CHAINS), .WIDTH(BITS), .SUM_WIDTH(SUM_WIDTH), .SIGNED(1)) tree (
                .clk, .enable(1'b1), .x(terms), .y(y[pixel][o])
            );
        end
    end
endmodule
