// SPDX-License-Identifier: MIT
// For each output and each pixel, y = the sum of x[k] * w[k] over the steps k, by a cascade of one DSP a step.
// Step k takes its operands k cycles after step 0, x a cycle before w. y comes five cycles after the last w.
//
// A DSP multiplies the packed weights by the packed values, which gives every product in a lane of its own.
// A lane is a bit narrower than even one product, so its sum carries into the next lane. No product is as large
// as a lane's range, so that carry changes by -1, 0 or 1 at each step, and its two low bits are enough to follow
// it. They are the two low bits of the next lane, less those of that lane's own sum, which is made again in LUTs.
module sonoflow_dsp_chain #(
    int unsigned DSP_VERSION,
    int unsigned STEPS,
    int unsigned OUTPUTS,
    int unsigned PIXELS,
    int unsigned WIDTH,
    int unsigned WEIGHT_WIDTH,
    int unsigned SUM_WIDTH,
    bit SIGNED,
    bit NARROW
) (
    input  logic clk,

    input  logic [STEPS-1:0][PIXELS-1:0][WIDTH-1:0] x,
    input  logic [STEPS-1:0][OUTPUTS-1:0][WEIGHT_WIDTH-1:0] w,
    output logic [OUTPUTS-1:0][PIXELS-1:0][SUM_WIDTH-1:0] y
);
    localparam int unsigned LANES = OUTPUTS * PIXELS, LANE = WEIGHT_WIDTH + WIDTH - 1, WIDE = DSP_VERSION == 1 ? 25 : 27;

    if ((OUTPUTS - 1) * PIXELS * LANE + WEIGHT_WIDTH + 32'(!NARROW) > WIDE || (PIXELS - 1) * LANE + WIDTH >= 18) begin
        $error("A DSP has no room for %0d outputs of %0d pixels", OUTPUTS, PIXELS);
    end

    for (genvar k = 0; k < STEPS; k++) begin : steps
        localparam int unsigned CARRY_BITS = k == 0 ? 2 : $clog2(k + 1) + 1;

        // A weight is its other bits less its sign bit, and the DSP's pre-adder makes that difference.
        logic [WIDE-1:0] magnitudes, signs;
        logic [PIXELS-1:0][WIDTH-1:0] held;
        logic [17:0] values;
        logic [47:0] chain_in, chain_out, p;

        always_ff @(posedge clk) held <= x[k];

        always_comb begin
            {magnitudes, signs, values} = '0;
            for (int o = 0; o < OUTPUTS; o++) begin
                {signs[o*PIXELS*LANE+WEIGHT_WIDTH-1], magnitudes[o*PIXELS*LANE+:WEIGHT_WIDTH-1]} = w[k][o];
            end
            for (int i = 0; i < PIXELS; i++) begin
                if (SIGNED) values += 18'($signed(held[i])) << i * LANE;
                else values[i*LANE+:WIDTH] = held[i];
            end
        end

        if (k == 0) assign chain_in = '0;
        else assign chain_in = steps[k-1].chain_out;

        sonoflow_dsp #(.VERSION(DSP_VERSION), .CHAINED(k > 0)) dsp (
            .clk, .d(magnitudes), .a(signs), .b(values), .chain_in, .p, .chain_out
        );

        for (genvar lane = 1; lane < LANES; lane++) begin : lanes
            logic [1:0] own_before, own, own_in_step;  // the lane's own sum, modulo 4
            logic signed [CARRY_BITS-1:0] carry_before, carry;  // into it
            wire [1:0] value = held[lane%PIXELS][1:0], weight = w[k][lane/PIXELS][1:0];
            wire [1:0] product = {value[1] & weight[0] ^ value[0] & weight[1], value[0] & weight[0]};
            wire [1:0] seen = p[lane*LANE+:2] - own_in_step;

            if (k == 0) assign {own_before, carry_before} = '0;
            else assign {own_before, carry_before} = {steps[k-1].lanes[lane].own, CARRY_BITS'(steps[k-1].lanes[lane].carry)};

            sonoflow_delay #(.WIDTH(2), .CYCLES(2)) through_dsp (.clk, .rst(1'b0), .x(own), .y(own_in_step));

            // A higher bit flips when all below it have just run over from ones to zeros, or back.
            always_ff @(posedge clk) begin
                own <= own_before + product;
                carry[1:0] <= seen;
                for (int b = 2; b < CARRY_BITS; b++) begin
                    carry[b] <= carry_before[b] ^ ((carry_before ^ {CARRY_BITS{!seen[1]}}) << (CARRY_BITS - b) == '0);
                end
            end
        end
    end

    // With its carry out on top, a lane holds its own sum and its carry in.
    logic signed [47:0] last_p;

    always_ff @(posedge clk) last_p <= steps[STEPS-1].p;

    for (genvar lane = 0; lane < LANES; lane++) begin : lanes
        logic [SUM_WIDTH-1:0] total, carry_in;

        if (lane == LANES - 1) assign total = SUM_WIDTH'(last_p >>> lane * LANE);
        else assign total = SUM_WIDTH'($signed({steps[STEPS-1].lanes[lane+1].carry, last_p[lane*LANE+:LANE]}));

        if (lane == 0) assign carry_in = '0;
        else assign carry_in = SUM_WIDTH'(steps[STEPS-1].lanes[lane].carry);

        always_ff @(posedge clk) y[lane/PIXELS][lane%PIXELS] <= total - carry_in;
    end
endmodule
