// SPDX-License-Identifier: MIT
// Gives every window of a frame, padded with zeros, a word at a time in (row, column, word) order.
// A pixel is FOLD words. With BY_COLUMNS a beat has the word from every row of the kernel, the top one lowest.
//
// The words of all frames pass through one ring. The writer stops only when the ring is full, and the
// reader only when its next word has not come, so frames overlap and the ring is the layer's FIFO too.
// Nothing of a frame is given before its first word has come. The ring must hold a window's whole span.
module sonoflow_line_buffer #(
    int WIDTH,
    int FOLD,
    int ROWS,
    int COLUMNS,
    int KERNEL_ROWS,
    int KERNEL_COLUMNS,
    int ROW_STRIDE,
    int COLUMN_STRIDE,
    int ROW_DILATION,
    int COLUMN_DILATION,
    int TOP,  // the padding. That below and on the right is whatever the windows reach
    int LEFT,
    int WINDOW_ROWS,
    int WINDOW_COLUMNS,
    int DEPTH,
    parameter STYLE = "block",
    bit BY_COLUMNS = 0,
    localparam int PORTS = BY_COLUMNS ? KERNEL_ROWS : 1
) (
    input  logic clk,
    input  logic rst,

    input  logic [WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [PORTS-1:0][WIDTH-1:0] odat,
    output logic ovld,
    input  logic ordy
);
    if (DEPTH < 4 || (DEPTH & (DEPTH - 1)) != 0) $error("DEPTH is %0d, and must be a power of two from 4", DEPTH);
    if (TOP < 0 || LEFT < 0) $error("The padding of %0d and %0d must not be negative", TOP, LEFT);

    // Distances in words, and the reader's step to the next column, row, window, row of windows and frame.
    localparam int ROW = COLUMNS * FOLD;
    localparam int SERIAL_ROWS = KERNEL_ROWS / PORTS;
    localparam int ACROSS_KERNEL = (KERNEL_COLUMNS - 1) * COLUMN_DILATION * FOLD + FOLD - 1;
    localparam int OVER_KERNEL = ACROSS_KERNEL + (SERIAL_ROWS - 1) * ROW_DILATION * ROW;
    localparam int ACROSS_FRAME = OVER_KERNEL + (WINDOW_COLUMNS - 1) * COLUMN_STRIDE * FOLD;
    localparam int OVER_FRAME = ACROSS_FRAME + (WINDOW_ROWS - 1) * ROW_STRIDE * ROW;
    localparam int PADDING = TOP * ROW + LEFT * FOLD;

    // A place counts words from reset. It is wide enough for the sign of the distance between any two in use.
    localparam int SKIPPED = (ROW_STRIDE + KERNEL_ROWS * ROW_DILATION) * ROW;
    localparam int ADDRESS_BITS = $clog2(DEPTH), PLACE_BITS = $clog2(DEPTH + SKIPPED + 1) + 1;
    typedef logic signed [PLACE_BITS-1:0] place_t;

    // Writing. `irdy` is a cycle out of date, so it falls one word early.
    place_t written, oldest_needed;
    wire write = ivld && irdy;
    wire place_t beyond_full = written - oldest_needed - place_t'(DEPTH - 1);

    always_ff @(posedge clk) begin
        if (rst) written <= 0;
        else if (write) written <= written + 1'b1;
        irdy <= !rst && beyond_full[PLACE_BITS-1];
    end

    // Stage 0 walks over the padded frame.
    logic advance, last_word, last_j, last_i, last_x, last_y, starts_window, starts_frame;
    logic [(KERNEL_COLUMNS > 1 ? $clog2(KERNEL_COLUMNS) : 1)-1:0] j;
    logic [(SERIAL_ROWS > 1 ? $clog2(SERIAL_ROWS) : 1)-1:0] i;
    logic [(WINDOW_COLUMNS > 1 ? $clog2(WINDOW_COLUMNS) : 1)-1:0] x;
    logic [(WINDOW_ROWS > 1 ? $clog2(WINDOW_ROWS) : 1)-1:0] y;
    place_t place;

    wire ends_kernel_row = last_word && last_j;
    wire ends_window = ends_kernel_row && last_i;
    wire ends_row = ends_window && last_x;
    wire place_t step = place_t'(
        !last_word ? 1
        : !last_j ? (COLUMN_DILATION - 1) * FOLD + 1
        : !last_i ? ROW_DILATION * ROW - ACROSS_KERNEL
        : !last_x ? COLUMN_STRIDE * FOLD - OVER_KERNEL
        : !last_y ? ROW_STRIDE * ROW - ACROSS_FRAME
        : ROWS * ROW - OVER_FRAME
    );

    sonoflow_counter #(.N(FOLD)) words (.clk, .rst, .step(advance), .count(), .last(last_word));
    sonoflow_counter #(.N(KERNEL_COLUMNS)) js (.clk, .rst, .step(advance && last_word), .count(j), .last(last_j));
    sonoflow_counter #(.N(SERIAL_ROWS)) is (.clk, .rst, .step(advance && ends_kernel_row), .count(i), .last(last_i));
    sonoflow_counter #(.N(WINDOW_COLUMNS)) xs (.clk, .rst, .step(advance && ends_window), .count(x), .last(last_x));
    sonoflow_counter #(.N(WINDOW_ROWS)) ys (.clk, .rst, .step(advance && ends_row), .count(y), .last(last_y));

    always_ff @(posedge clk) begin
        if (rst) begin
            place <= place_t'(-PADDING);
            {starts_window, starts_frame} <= '1;
        end else if (advance) begin
            place <= place + step;
            starts_window <= ends_window;
            starts_frame <= ends_row && last_y;
        end
    end

    logic [KERNEL_ROWS-1:0] row_is_real;
    logic [KERNEL_COLUMNS-1:0] column_is_real;

    sonoflow_real_taps #(
        .LENGTH(ROWS), .KERNEL(KERNEL_ROWS), .STRIDE(ROW_STRIDE), .DILATION(ROW_DILATION), .BEFORE(TOP),
        .WINDOWS(WINDOW_ROWS)
    ) rows (.window(y), .last_window(last_y), .is_real(row_is_real));
    sonoflow_real_taps #(
        .LENGTH(COLUMNS), .KERNEL(KERNEL_COLUMNS), .STRIDE(COLUMN_STRIDE), .DILATION(COLUMN_DILATION),
        .BEFORE(LEFT), .WINDOWS(WINDOW_COLUMNS)
    ) columns (.window(x), .last_window(last_x), .is_real(column_is_real));

    // Stage 1 waits until its words have come, and stage 2 holds them.
    logic wanting, at_frame_start, at_window_start;
    logic [PORTS-1:0] missing;
    wire moving = !ovld || ordy;

    assign advance = !wanting || (moving && missing == '0);

    always_ff @(posedge clk) begin
        wanting <= !rst;
        if (advance) {at_frame_start, at_window_start} <= {starts_frame, starts_window};
        if (rst) ovld <= 0;
        else if (moving) ovld <= wanting && missing == '0;
    end

    for (genvar port = 0; port < PORTS; port++) begin : ports
        (* ram_style = STYLE *) logic [WIDTH-1:0] ring[DEPTH];
        place_t wanted;
        logic is_real;
        wire place_t early_by = wanted - written;

        // A frame's first tap stands for its first word, so that even padding waits for the frame.
        assign missing[port] = (is_real || (port == 0 && at_frame_start)) && !early_by[PLACE_BITS-1];

        always_ff @(posedge clk) if (advance) begin
            wanted <= place + place_t'(port == 0 && starts_frame ? PADDING : port * ROW_DILATION * ROW);
            is_real <= row_is_real[port+i] && column_is_real[j];
        end

        always_ff @(posedge clk) if (write) ring[written[ADDRESS_BITS-1:0]] <= idat;
        always_ff @(posedge clk) if (moving) odat[port] <= is_real ? ring[wanted[ADDRESS_BITS-1:0]] : '0;
    end

    // No later window reads before the corner of this one, unless that corner lies in the padding.
    always_ff @(posedge clk) begin
        if (rst) oldest_needed <= 0;
        else if (wanting && (at_frame_start || (at_window_start && ports[0].is_real))) oldest_needed <= ports[0].wanted;
    end
endmodule
