// SPDX-License-Identifier: MIT
// Says where a pixel stands when a frame's pixels are taken PIXELS at a time. `step` moves on to the next, and
// is allowed while `known`. The frame's size is as in sonoflow_raster.
module sonoflow_pairing #(
    int unsigned PIXELS,
    int unsigned COLUMNS,
    int unsigned ROWS,
    int unsigned COLUMN_STEP = 0,
    int unsigned ROW_STEP = 0
) (
    input  logic clk,
    input  logic rst,

    input  logic [47:0] size_data,
    input  logic size_valid,
    output logic known,

    input  logic step,
    output logic is_second,
    output logic is_alone  // the last of an odd number
);
    if (PIXELS != 1 && PIXELS != 2) $error("PIXELS is %0d, and must be 1 or 2", PIXELS);

    localparam bit MAY_BE_ODD = PIXELS == 2 && (COLUMNS | COLUMN_STEP) % 2 == 1 && (ROWS | ROW_STEP) % 2 == 1;
    localparam int unsigned FRAME_PIXELS = COLUMNS * ROWS;

    if (!MAY_BE_ODD) begin : even
        sonoflow_counter #(.N(PIXELS)) pixels (.clk, .rst, .step, .count(is_second), .last());
        assign {known, is_alone} = 2'b10;
    end else if (COLUMN_STEP != 0) begin : either
        logic last_x, last_y;

        sonoflow_raster #(.COLUMNS(COLUMNS), .ROWS(ROWS), .COLUMN_STEP(COLUMN_STEP), .ROW_STEP(ROW_STEP)) pixels (
            .x(), .y(), .first_x(), .first_y(), .missing_columns(), .missing_rows(), .*
        );

        assign is_alone = last_x && last_y && !is_second;
        always_ff @(posedge clk) if (rst || step) is_second <= !rst && !is_second && !is_alone;
    end else begin : odd
        // Pairs are counted a cycle late, which keeps that wide counter off the handshake's path.
        logic ended_pair, last_pair;

        sonoflow_counter #(.N(FRAME_PIXELS > 1 ? FRAME_PIXELS / 2 : 1)) pairs (
            .clk, .rst, .step(ended_pair), .count(), .last(last_pair)
        );

        assign known = 1;

        always_ff @(posedge clk) begin
            ended_pair <= !rst && step && is_second;
            if (rst || step) begin
                is_second <= !rst && !is_second && !is_alone;
                is_alone <= FRAME_PIXELS == 1 || (!rst && is_second && last_pair);
            end
        end
    end
endmodule
