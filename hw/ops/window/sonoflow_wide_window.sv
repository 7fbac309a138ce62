// SPDX-License-Identifier: MIT
// Gives WINDOWS whole windows in each beat, each in (row, column) order, from WINDOWS * COLUMN_STRIDE pixels a beat.
// A line buffer gives columns that are one input beat wide, and the windows are picked from the last SPAN of them.
module sonoflow_wide_window #(
    int WIDTH,  // of a pixel
    int WINDOWS,
    int ROWS,
    int COLUMNS,
    int KERNEL_ROWS,
    int KERNEL_COLUMNS,
    int ROW_STRIDE,
    int COLUMN_STRIDE,
    int ROW_DILATION,
    int COLUMN_DILATION,
    int TOP,
    int LEFT,
    int WINDOW_ROWS,
    int WINDOW_COLUMNS,
    int COLUMN_STEP = 0,
    int ROW_STEP = 0,
    int IN_BLOCKS,  // the words of the ring, as in sonoflow_ring
    int IN_LUTS,
    localparam int PIXELS = WINDOWS * COLUMN_STRIDE
) (
    input  logic clk,
    input  logic rst,

    input  logic [47:0] size_data,
    input  logic size_valid,

    input  logic [PIXELS*WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [WINDOWS-1:0][KERNEL_ROWS-1:0][KERNEL_COLUMNS-1:0][WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (COLUMNS % PIXELS != 0) $error("%0d pixels a beat do not divide %0d columns", PIXELS, COLUMNS);
    if (WINDOW_COLUMNS % WINDOWS != 0 || COLUMN_STEP % WINDOWS != 0)
        $error("%0d windows a beat do not divide %0d", WINDOWS, WINDOW_COLUMNS);

    localparam int LEFT_BEATS = (LEFT + PIXELS - 1) / PIXELS;
    localparam int FIRST_PIXEL = LEFT_BEATS * PIXELS - LEFT;
    localparam int SPAN = (FIRST_PIXEL + PIXELS - COLUMN_STRIDE + (KERNEL_COLUMNS - 1) * COLUMN_DILATION) / PIXELS + 1;
    localparam int COLUMNS_IN_ROW = WINDOW_COLUMNS / WINDOWS + SPAN - 1;

    typedef logic [KERNEL_ROWS-1:0][PIXELS-1:0][WIDTH-1:0] column_t;
    column_t column;
    column_t [SPAN-1:0] recent;  // the oldest first
    logic [SPAN-1:0] filled;  // one bit more with each column of a row
    logic column_valid, ends_row;

    wire advance = !ovld || ordy;
    wire take = column_valid && advance;

    sonoflow_line_buffer #(
        .WIDTH(PIXELS * WIDTH), .FOLD(1), .ROWS(ROWS), .COLUMNS(COLUMNS / PIXELS),
        .KERNEL_ROWS(KERNEL_ROWS), .KERNEL_COLUMNS(1), .ROW_STRIDE(ROW_STRIDE), .COLUMN_STRIDE(1),
        .ROW_DILATION(ROW_DILATION), .COLUMN_DILATION(1), .TOP(TOP), .LEFT(LEFT_BEATS),
        .WINDOW_ROWS(WINDOW_ROWS), .WINDOW_COLUMNS(COLUMNS_IN_ROW), .COLUMN_STEP(COLUMN_STEP / WINDOWS),
        .ROW_STEP(ROW_STEP), .IN_BLOCKS(IN_BLOCKS), .IN_LUTS(IN_LUTS), .BY_COLUMNS(1)
    ) lines (.odat(column), .ovld(column_valid), .ordy(advance), .*);

    always_ff @(posedge clk) begin
        if (take) recent <= (SPAN * $bits(column_t))'({column, recent} >> $bits(column_t));
        if (rst || (take && ends_row)) filled <= 1;
        else if (take) filled <= SPAN'({filled, 1'b1});
        if (rst) ovld <= 0;
        else if (advance) ovld <= column_valid && filled[SPAN-1];
    end

    for (genvar window = 0; window < WINDOWS; window++) begin : windows
        for (genvar i = 0; i < KERNEL_ROWS; i++) begin : rows
            for (genvar j = 0; j < KERNEL_COLUMNS; j++) begin : taps
                localparam int PIXEL = FIRST_PIXEL + window * COLUMN_STRIDE + j * COLUMN_DILATION;
                assign odat[window][i][j] = recent[PIXEL/PIXELS][i][PIXEL%PIXELS];
            end
        end
    end
endmodule
