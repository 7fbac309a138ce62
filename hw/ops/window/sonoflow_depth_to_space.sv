// SPDX-License-Identifier: MIT
// out[BLOCK_ROWS * y + i - CROP][BLOCK_COLUMNS * x + j - CROP] = in[y][x][i][j], where a pixel takes FOLD beats.
// With WHOLE_ROWS a beat is a whole row of a block instead, and FOLD is 1.
// Row i of every block queues in FIFO i, and the FIFOs are read a whole output row at a time, in turn.
// CROP is 0, or 1 with blocks of 2 by 2: then the turns carry over from one frame into the next.
module sonoflow_depth_to_space #(
    int unsigned LANES,
    int unsigned WIDTH,
    int unsigned BLOCK_ROWS,
    int unsigned BLOCK_COLUMNS,
    int unsigned CROP,
    int unsigned ROWS,
    int unsigned COLUMNS,
    int unsigned COLUMN_STEP = 0,  // of the input, as in sonoflow_raster
    int unsigned ROW_STEP = 0,
    int unsigned FOLD,
    bit WHOLE_ROWS,
    bit [BLOCK_ROWS-1:0][31:0] DEPTHS,
    bit [BLOCK_ROWS-1:0] IN_BRAM
) (
    input  logic clk,
    input  logic rst,

    input  logic [47:0] size_data,
    input  logic size_valid,

    input  logic [LANES*WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [LANES*WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (CROP > 1 || (CROP == 1 && (BLOCK_ROWS != 2 || BLOCK_COLUMNS != 2)))
        $error("A CROP of %0d does not suit blocks of %0d by %0d", CROP, BLOCK_ROWS, BLOCK_COLUMNS);
    if (WHOLE_ROWS && (FOLD != 1 || LANES % BLOCK_COLUMNS != 0)) $error("%0d lanes are not a row of a block", LANES);

    localparam int unsigned BEAT = LANES * WIDTH, PIXELS = WHOLE_ROWS ? BLOCK_COLUMNS : 1;
    localparam int unsigned ROW_BITS = BLOCK_ROWS > 1 ? $clog2(BLOCK_ROWS) : 1;

    logic [ROW_BITS-1:0] i;
    logic known, last_beat, last_j, last_i, last_x, last_y, first_x, first_y;
    logic [BLOCK_ROWS-1:0] has_room;

    wire take = ivld && irdy;
    wire pixel_done = take && last_beat;
    wire block_done = pixel_done && last_j && last_i;
    wire cropped_column = WHOLE_ROWS || !last_j ? first_x : last_x;
    wire cropped = CROP == 1 && (cropped_column || (last_i ? last_y : first_y));

    // A cropped row starts in the middle of a block, so a wide beat takes its left half from the block before.
    logic [BEAT-1:0] aligned;

    if (WHOLE_ROWS && CROP == 1) begin : shifted
        logic [1:0][BEAT/2-1:0] right_halves;
        always_ff @(posedge clk) if (take) right_halves <= {right_halves[0], idat[BEAT-1:BEAT/2]};
        assign aligned = {idat[BEAT/2-1:0], right_halves[1]};
    end else begin : direct
        assign aligned = idat;
    end

    // The schedule leaves every FIFO some room, so waiting for all of them loses nothing, and is a short path.
    assign irdy = &has_room && known;

    sonoflow_counter #(.N(FOLD)) beats (.clk, .rst, .step(take), .count(), .last(last_beat));
    sonoflow_counter #(.N(BLOCK_COLUMNS / PIXELS)) js (.clk, .rst, .step(pixel_done), .count(), .last(last_j));
    sonoflow_counter #(.N(BLOCK_ROWS)) is (.clk, .rst, .step(pixel_done && last_j), .count(i), .last(last_i));
    sonoflow_raster #(
        .COLUMNS(COLUMNS), .ROWS(ROWS), .COLUMN_STEP(CROP * COLUMN_STEP), .ROW_STEP(CROP * ROW_STEP)
    ) blocks (.step(block_done), .x(), .y(), .missing_columns(), .missing_rows(), .*);

    logic [BLOCK_ROWS-1:0][BEAT-1:0] row_data;
    logic [BLOCK_ROWS-1:0] row_valid, row_ready;

    for (genvar row = 0; row < BLOCK_ROWS; row++) begin : rows
        localparam int unsigned TURN = (row + CROP) % BLOCK_ROWS;
        sonoflow_fifo #(.WIDTH(BEAT), .DEPTH(DEPTHS[row]), .IN_BRAM(IN_BRAM[row])) queue (
            .clk, .rst,
            .idat(aligned), .ivld(take && !cropped && i == row), .irdy(has_room[row]),
            .odat(row_data[TURN]), .ovld(row_valid[TURN]), .ordy(row_ready[TURN])
        );
    end

    logic [ROW_BITS-1:0] turn;
    logic output_known, pixel_ends, row_ends;

    wire give = ovld && ordy;

    assign odat = row_data[turn];
    assign ovld = row_valid[turn] && output_known;
    assign row_ready = BLOCK_ROWS'(ordy && output_known) << turn;

    sonoflow_counter #(.N(FOLD)) output_beats (.clk, .rst, .step(give), .count(), .last(pixel_ends));
    sonoflow_raster #(
        .COLUMNS((BLOCK_COLUMNS * COLUMNS - 2 * CROP) / PIXELS), .ROWS(BLOCK_ROWS * ROWS - 2 * CROP),
        .COLUMN_STEP(BLOCK_COLUMNS * COLUMN_STEP / PIXELS), .ROW_STEP(BLOCK_ROWS * ROW_STEP),
        .MAY_BE_ONE(WHOLE_ROWS || BLOCK_COLUMNS == 1 || BLOCK_ROWS == 1)
    ) output_pixels (
        .known(output_known), .step(give && pixel_ends), .last_x(row_ends), .last_y(),
        .x(), .y(), .first_x(), .first_y(), .missing_columns(), .missing_rows(), .*
    );
    sonoflow_counter #(.N(BLOCK_ROWS)) turns (.clk, .rst, .step(give && pixel_ends && row_ends), .count(turn), .last());
endmodule
