// SPDX-License-Identifier: MIT
// Says where a stream stands in its frame. `step` moves on to the next column, and is allowed while `known`.
//
// With steps of 0, every frame is COLUMNS by ROWS. Otherwise sonoflow_announcer gives each frame's number in
// size_data[2], and the steps that it lacks of that size: rows in size_data[1], and columns in size_data[0].
// The next frame's size is picked out during this frame, and `known` falls for two cycles between the two.
module sonoflow_raster #(
    int unsigned COLUMNS,
    int unsigned ROWS,
    int unsigned COLUMN_STEP = 0,
    int unsigned ROW_STEP = 0,
    bit MAY_BE_ONE = 0,  // whether a side may shrink below two
    localparam int unsigned X_BITS = COLUMNS > 1 ? $clog2(COLUMNS) : 1,
    localparam int unsigned Y_BITS = ROWS > 1 ? $clog2(ROWS) : 1
) (
    input  logic clk,
    input  logic rst,

    input  logic [2:0][15:0] size_data,
    input  logic size_valid,
    output logic known,

    input  logic step,
    output logic [X_BITS-1:0] x,
    output logic [Y_BITS-1:0] y,
    output logic first_x,
    output logic first_y,
    output logic last_x,
    output logic last_y,

    output logic [X_BITS-1:0] missing_columns,  // these two are right from the cycle before `known` rises
    output logic [Y_BITS-1:0] missing_rows
);
    if ((COLUMN_STEP == 0) != (ROW_STEP == 0)) $error("Both sides must have a step, or neither");

    function automatic int unsigned step_bits(int unsigned length, int unsigned stride);
        int unsigned least = MAY_BE_ONE ? 1 : 2;
        return length < least + stride ? 1 : $clog2((length - least) / stride + 1);
    endfunction

    wire row_ends = step && last_x;

    if (COLUMN_STEP == 0) begin : fixed
        assign {known, missing_columns, missing_rows} = {1'b1, X_BITS'(0), Y_BITS'(0)};

        always_ff @(posedge clk) begin
            if (rst || step) first_x <= rst || last_x;
            if (rst || row_ends) first_y <= rst || last_y;
        end

        sonoflow_counter #(.N(COLUMNS)) columns (.clk, .rst, .step, .count(x), .last(last_x));
        sonoflow_counter #(.N(ROWS)) rows (.clk, .rst, .step(row_ends), .count(y), .last(last_y));
    end else begin : varying
        localparam int unsigned NUMBER_BITS = 5;  // as in sonoflow_announcer
        localparam int unsigned COLUMN_BITS = step_bits(COLUMNS, COLUMN_STEP), ROW_BITS = step_bits(ROWS, ROW_STEP);

        logic [COLUMN_BITS-1:0] column_steps, next_column_steps;
        logic [ROW_BITS-1:0] row_steps, next_row_steps;
        logic [NUMBER_BITS-1:0] next_number;
        logic listening, between_frames;  // `listening` is low while it holds the next frame's size

        wire frame_ends = row_ends && last_y;
        wire takes_next = between_frames && !listening;

        assign missing_columns = X_BITS'(column_steps) * X_BITS'(COLUMN_STEP);
        assign missing_rows = Y_BITS'(row_steps) * Y_BITS'(ROW_STEP);

        always_ff @(posedge clk) begin
            if (listening) {next_row_steps, next_column_steps} <= {size_data[1][ROW_BITS-1:0], size_data[0][COLUMN_BITS-1:0]};
            if (between_frames) {row_steps, column_steps} <= {next_row_steps, next_column_steps};

            if (rst) begin
                {listening, between_frames, known, next_number} <= {3'b110, NUMBER_BITS'(0)};
            end else begin
                listening <= listening ? !(size_valid && size_data[2][NUMBER_BITS-1:0] == next_number) : between_frames;
                between_frames <= between_frames ? listening : frame_ends;
                known <= !between_frames && !frame_ends;
                if (takes_next) next_number <= next_number + 1'b1;
            end
        end

        sonoflow_short_counter #(.N(COLUMNS), .MAY_BE_ONE(MAY_BE_ONE)) columns (
            .clk, .rst(!known), .step, .missing(missing_columns), .count(x), .first(first_x), .last(last_x)
        );
        sonoflow_short_counter #(.N(ROWS), .MAY_BE_ONE(MAY_BE_ONE)) rows (
            .clk, .rst(!known), .step(row_ends), .missing(missing_rows), .count(y), .first(first_y), .last(last_y)
        );
    end
endmodule
