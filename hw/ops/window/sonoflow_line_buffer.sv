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

    function automatic int step_after(bit ends_pixel, bit right_tap, bit bottom_tap, bit right_window, bit bottom_window);
        if (!ends_pixel) return 1;
        if (!right_tap) return (COLUMN_DILATION - 1) * FOLD + 1;
        if (!bottom_tap) return ROW_DILATION * ROW - ACROSS_KERNEL;
        if (!right_window) return COLUMN_STRIDE * FOLD - OVER_KERNEL;
        if (!bottom_window) return ROW_STRIDE * ROW - ACROSS_FRAME;
        return ROWS * ROW - OVER_FRAME + PADDING;
    endfunction

    // A frame's first tap stands at its first word, so that even padding waits for the frame.
    localparam int FIRST_STEP =
        step_after(FOLD == 1, KERNEL_COLUMNS == 1, SERIAL_ROWS == 1, WINDOW_COLUMNS == 1, WINDOW_ROWS == 1) - PADDING;
    wire place_t step = place_t'(starts_frame ? FIRST_STEP : step_after(last_word, last_j, last_i, last_x, last_y));

    sonoflow_counter #(.N(FOLD)) words (.clk, .rst, .step(advance), .count(), .last(last_word));
    sonoflow_counter #(.N(KERNEL_COLUMNS)) js (.clk, .rst, .step(advance && last_word), .count(j), .last(last_j));
    sonoflow_counter #(.N(SERIAL_ROWS)) is (.clk, .rst, .step(advance && ends_kernel_row), .count(i), .last(last_i));
    sonoflow_counter #(.N(WINDOW_COLUMNS)) xs (.clk, .rst, .step(advance && ends_window), .count(x), .last(last_x));
    sonoflow_counter #(.N(WINDOW_ROWS)) ys (.clk, .rst, .step(advance && ends_row), .count(y), .last(last_y));

    always_ff @(posedge clk) begin
        if (rst) begin
            place <= 0;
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

    // Stage 1 waits until its words have come, and stage 2 holds them. A skid buffer after that keeps `ordy`
    // out of `advance`, which reaches every counter.
    logic wanting, at_frame_start, at_window_start, moving, has_words;
    logic [PORTS-1:0] missing;
    logic [PORTS-1:0][WIDTH-1:0] read_words;

    assign advance = !wanting || (moving && missing == '0);

    always_ff @(posedge clk) begin
        wanting <= !rst;
        if (advance) {at_frame_start, at_window_start} <= {starts_frame, starts_window};
        if (rst) has_words <= 0;
        else if (moving) has_words <= wanting && missing == '0;
    end

    sonoflow_skid #(.WIDTH(PORTS * WIDTH)) skid (
        .clk, .rst, .idat(read_words), .ivld(has_words), .irdy(moving), .odat, .ovld, .ordy
    );

    for (genvar port = 0; port < PORTS; port++) begin : ports
        (* ram_style = STYLE *) logic [WIDTH-1:0] ring[DEPTH];
        localparam int BELOW = port * ROW_DILATION * ROW;
        place_t wanted;
        logic [WIDTH-1:0] word;
        logic is_real, must_wait, has_come;

        wire place_t upcoming = port == 0 ? place : place + place_t'(starts_frame ? BELOW - PADDING : BELOW);
        wire upcoming_is_real = row_is_real[port+i] && column_is_real[j];
        wire place_t wanted_ahead = wanted - written, upcoming_ahead = upcoming - written;

        assign missing[port] = must_wait && !has_come;

        // Both places are compared a cycle early, which keeps the carry chains out of `advance`.
        always_ff @(posedge clk) begin
            has_come <= advance ? upcoming_ahead[PLACE_BITS-1] : wanted_ahead[PLACE_BITS-1];
            if (advance) begin
                wanted <= upcoming;
                is_real <= upcoming_is_real;
                must_wait <= upcoming_is_real || (port == 0 && starts_frame);
            end
        end

        always_ff @(posedge clk) if (write) ring[written[ADDRESS_BITS-1:0]] <= idat;

        // Padding is the reset of the RAM's output, in the form from which Vivado infers a block RAM (UG901).
        always_ff @(posedge clk) begin
            if (moving) begin
                if (!is_real) word <= '0;
                else word <= ring[wanted[ADDRESS_BITS-1:0]];
            end
        end

        assign read_words[port] = word;
    end

    // No later window reads before the corner of this one, unless that corner lies in the padding.
    always_ff @(posedge clk) begin
        if (rst) oldest_needed <= 0;
        else if (wanting && (at_frame_start || (at_window_start && ports[0].is_real))) oldest_needed <= ports[0].wanted;
    end
endmodule
