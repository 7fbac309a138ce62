// SPDX-License-Identifier: MIT
// Stores vectors of LENGTH values, which come LANES a beat, and gives each PASSES times over, in folds of
// STEPS * GROUP values. With two PIXELS it gives two vectors side by side, and a frame's odd one out alone.
//
// A fold is asked for with `read`, and step k has its GROUP of values k + 1 cycles later. Every place in a fold
// has a small memory of its own, so that neither the change of width nor the delays cost any logic.
// What fills the last fold, or stands beside the odd one out, is old values.
module sonoflow_operand_buffer #(
    int unsigned WIDTH,
    int unsigned LENGTH,
    int unsigned LANES,
    int unsigned STEPS,
    int unsigned GROUP,
    int unsigned PASSES,
    int unsigned PIXELS,
    int unsigned BANKS  // each holds PIXELS vectors
) (
    input  logic clk,
    input  logic rst,

    input  logic [LANES-1:0][WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic ends_vector,
    input  logic is_second,  // these two are of the vector that is coming in, as sonoflow_pairing gives them
    input  logic is_alone,

    output logic can_read,  // once high, it stays so until the vector's last pass has ended
    input  logic read,
    output logic last_fold,
    output logic [STEPS-1:0][GROUP-1:0][PIXELS-1:0][WIDTH-1:0] values
);
    localparam int unsigned SIMD = STEPS * GROUP, FOLDS = (LENGTH + SIMD - 1) / SIMD, COLUMNS = SIMD / LANES;
    localparam int unsigned DEPTH = BANKS * FOLDS;

    if (LENGTH % LANES != 0 || SIMD % LANES != 0) $error("%0d lanes must divide %0d and %0d", LANES, LENGTH, SIMD);

    typedef logic [$clog2(DEPTH)-1:0] address_t;

    // Writing.
    logic [(COLUMNS > 1 ? $clog2(COLUMNS) : 1)-1:0] column;
    logic last_column, last_beat;
    address_t written;
    wire write = ivld && irdy;
    wire fills_bank = PIXELS == 1 || is_second || is_alone;

    assign ends_vector = write && last_beat;

    sonoflow_counter #(.N(LENGTH / LANES)) beats (.clk, .rst, .step(write), .count(), .last(last_beat));
    sonoflow_counter #(.N(COLUMNS)) columns (.clk, .rst(rst || ends_vector), .step(write), .count(column), .last(last_column));
    sonoflow_ring_walk #(.DEPTH(DEPTH)) writer (
        .clk, .rst, .step(write && (last_column || last_beat)), .ends_pass(last_beat), .last_pass(fills_bank), .address(written)
    );

    // Reading. A bank is free once the last step has read it.
    logic last_pass, freed;
    address_t wanted;
    wire filled = ends_vector && fills_bank;
    wire finished = read && last_fold && last_pass;

    sonoflow_counter #(.N(FOLDS)) folds (.clk, .rst, .step(read), .count(), .last(last_fold));
    sonoflow_counter #(.N(PASSES)) passes (.clk, .rst, .step(read && last_fold), .count(), .last(last_pass));
    sonoflow_ring_walk #(.DEPTH(DEPTH)) reader (.clk, .rst, .step(read), .ends_pass(last_fold), .last_pass, .address(wanted));
    sonoflow_delay #(.WIDTH(1), .CYCLES(STEPS - 1)) to_last_step (.clk, .rst, .x(finished), .y(freed));
    sonoflow_credits #(.MOST(BANKS), .START(0)) full (.clk, .rst, .up(filled), .down(finished), .any(can_read));
    sonoflow_credits #(.MOST(BANKS), .START(BANKS)) free (.clk, .rst, .up(freed), .down(filled), .any(irdy));

    for (genvar k = 0; k < STEPS; k++) begin : steps
        address_t address;

        if (k == 0) assign address = wanted;
        else always_ff @(posedge clk) address <= steps[k-1].address;

        for (genvar i = 0; i < GROUP; i++) begin : places
            for (genvar pixel = 0; pixel < PIXELS; pixel++) begin : pixels
                localparam int unsigned PLACE = k * GROUP + i;

                // It starts as zeros, or a simulator would find that an unknown value times 0 is unknown.
                (* ram_style = "distributed" *) logic [WIDTH-1:0] ring[DEPTH] = '{default: '0};
                logic [WIDTH-1:0] value;
                wire is_for_it = column == $bits(column)'(PLACE / LANES) && is_second == (pixel == 1);

                always_ff @(posedge clk) if (write && is_for_it) ring[written] <= idat[PLACE%LANES];
                always_ff @(posedge clk) value <= ring[address];
                assign values[k][i][pixel] = value;
            end
        end
    end
endmodule
