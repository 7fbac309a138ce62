// SPDX-License-Identifier: MIT
// Gives every window of a frame, padded with zeros, a word at a time in (row, column, word) order.
// A pixel is FOLD words. With BY_COLUMNS a beat has the word from every row of the kernel, the top one lowest.
//
// The words of all frames pass through one ring. The writer stops only when the ring is full, and the
// reader only when its next word has not come, so frames overlap and the ring is the layer's FIFO too.
// Nothing of a frame is given before its first word has come. The ring must hold a window's whole span.
//
// A frame may lack some steps of COLUMN_STEP and ROW_STEP windows, as in sonoflow_raster. Its rows then lie
// closer together in the ring.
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
    int COLUMN_STEP = 0,
    int ROW_STEP = 0,
    int IN_BLOCKS,  // the words of the ring, as in sonoflow_ring
    int IN_LUTS,
    bit BY_COLUMNS = 0,
    localparam int PORTS = BY_COLUMNS ? KERNEL_ROWS : 1
) (
    input  logic clk,
    input  logic rst,

    input  logic [47:0] size_data,
    input  logic size_valid,

    input  logic [WIDTH-1:0] idat,
    input  logic ivld,
    output logic irdy,

    output logic [PORTS-1:0][WIDTH-1:0] odat,
    output logic ends_row,  // of windows, with odat
    output logic ovld,
    input  logic ordy
);
    if (TOP < 0 || LEFT < 0) $error("The padding of %0d and %0d must not be negative", TOP, LEFT);

    // Distances in words, in a frame of the full size.
    localparam int ROW = COLUMNS * FOLD;
    localparam int SERIAL_ROWS = KERNEL_ROWS / PORTS;
    localparam int ACROSS_KERNEL = (KERNEL_COLUMNS - 1) * COLUMN_DILATION * FOLD + FOLD - 1;
    localparam int OVER_KERNEL = ACROSS_KERNEL + (SERIAL_ROWS - 1) * ROW_DILATION * ROW;
    localparam int ACROSS_FRAME = OVER_KERNEL + (WINDOW_COLUMNS - 1) * COLUMN_STRIDE * FOLD;
    localparam int OVER_FRAME = ACROSS_FRAME + (WINDOW_ROWS - 1) * ROW_STRIDE * ROW;
    localparam int PADDING = TOP * ROW + LEFT * FOLD;

    // A place counts words from reset. It is wide enough for the sign of the distance between any two in use.
    localparam int SKIPPED = (ROW_STRIDE + KERNEL_ROWS * ROW_DILATION) * ROW;
    localparam int DEPTH = IN_BLOCKS + IN_LUTS, ADDRESS_BITS = $clog2(DEPTH), PLACE_BITS = $clog2(DEPTH + SKIPPED + 1) + 1;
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
    logic advance, known, last_word, last_j, last_i, first_x, first_y, last_x, last_y, starts_window, starts_frame;
    logic [(KERNEL_COLUMNS > 1 ? $clog2(KERNEL_COLUMNS) : 1)-1:0] j;
    logic [(SERIAL_ROWS > 1 ? $clog2(SERIAL_ROWS) : 1)-1:0] i;
    logic [(WINDOW_COLUMNS > 1 ? $clog2(WINDOW_COLUMNS) : 1)-1:0] x, missing_columns;
    logic [(WINDOW_ROWS > 1 ? $clog2(WINDOW_ROWS) : 1)-1:0] y, missing_rows;
    place_t place, missing_words;  // of a row

    wire walk = advance && known;
    wire ends_kernel_row = last_word && last_j;
    wire ends_window = ends_kernel_row && last_i;
    wire place_t words_lacking = place_t'(missing_columns) * place_t'(COLUMN_STRIDE * FOLD);

    // A move has a length in the full frame, and a correction for the rows that it crosses in a narrower one.
    typedef struct packed {place_t length, correction;} move_t;

    // To subtract a number takes no adder, if it is done as -n = (n ^ mask) - mask, where the mask has every bit that n may have.
    function automatic move_t move(int length, int rows, place_t missing);
        int step = rows * COLUMN_STEP * COLUMN_STRIDE * FOLD;
        int mask = step > 0 ? (1 << $clog2(rows * ROW)) - 1 & -(step & -step) : 0;
        return {place_t'(length - mask), place_t'(rows < 0 ? -rows : rows) * missing ^ place_t'(mask)};
    endfunction

    // To the next word, tap, row of taps, window, row of windows or frame. At a frame's start, `place` stands at
    // its first word, so that even padding waits for the frame. The first move makes up for that.
    function automatic move_t move_after(bit is_first, logic [4:0] ends, place_t missing);
        int back = is_first ? PADDING : 0, up = is_first ? TOP : 0, down = (SERIAL_ROWS - 1) * ROW_DILATION;
        int left_below = ROWS - (WINDOW_ROWS - 1) * ROW_STRIDE;
        if (!ends[0]) return move(1 - back, -up, missing);
        if (!ends[1]) return move((COLUMN_DILATION - 1) * FOLD + 1 - back, -up, missing);
        if (!ends[2]) return move(ROW_DILATION * ROW - ACROSS_KERNEL - back, ROW_DILATION - up, missing);
        if (!ends[3]) return move(COLUMN_STRIDE * FOLD - OVER_KERNEL - back, -down - up, missing);
        if (!ends[4]) return move(ROW_STRIDE * ROW - ACROSS_FRAME - back, ROW_STRIDE - down - 1 - up, missing);
        return move(ROWS * ROW - OVER_FRAME + PADDING - back, left_below - down - 1 + TOP - up, missing);
    endfunction

    wire move_t next = starts_frame
        ? move_after(1, {last_y, last_x, SERIAL_ROWS == 1, KERNEL_COLUMNS == 1, FOLD == 1}, missing_words)
        : move_after(0, {last_y, last_x, last_i, last_j, last_word}, missing_words);

    sonoflow_counter #(.N(FOLD)) words (.clk, .rst, .step(walk), .count(), .last(last_word));
    sonoflow_counter #(.N(KERNEL_COLUMNS)) js (.clk, .rst, .step(walk && last_word), .count(j), .last(last_j));
    sonoflow_counter #(.N(SERIAL_ROWS)) is (.clk, .rst, .step(walk && ends_kernel_row), .count(i), .last(last_i));
    sonoflow_raster #(
        .COLUMNS(WINDOW_COLUMNS), .ROWS(WINDOW_ROWS), .COLUMN_STEP(COLUMN_STEP), .ROW_STEP(ROW_STEP),
        .MAY_BE_ONE(BY_COLUMNS)
    ) windows (.step(walk && ends_window), .*);

    always_ff @(posedge clk) begin
        missing_words <= words_lacking;
        if (rst) begin
            place <= 0;
            {starts_window, starts_frame} <= '1;
        end else if (walk) begin
            place <= place + next.length + next.correction;
            starts_window <= ends_window;
            starts_frame <= ends_window && last_x && last_y;
        end
    end

    logic [KERNEL_ROWS-1:0] row_is_real;
    logic [KERNEL_COLUMNS-1:0] column_is_real;

    sonoflow_real_taps #(
        .LENGTH(ROWS), .KERNEL(KERNEL_ROWS), .STRIDE(ROW_STRIDE), .DILATION(ROW_DILATION), .BEFORE(TOP),
        .WINDOWS(WINDOW_ROWS)
    ) rows (.window(y), .missing(missing_rows), .first(first_y), .last(last_y), .is_real(row_is_real));
    sonoflow_real_taps #(
        .LENGTH(COLUMNS), .KERNEL(KERNEL_COLUMNS), .STRIDE(COLUMN_STRIDE), .DILATION(COLUMN_DILATION),
        .BEFORE(LEFT), .WINDOWS(WINDOW_COLUMNS)
    ) columns (.window(x), .missing(missing_columns), .first(first_x), .last(last_x), .is_real(column_is_real));

    // Stage 1 waits until its words have come, and stage 2 holds them. A skid buffer after that keeps `ordy`
    // out of `advance`, which reaches every counter.
    logic awake, wanting, at_frame_start, at_window_start, at_row_end, moving, has_words, has_row_end;
    logic [PORTS-1:0] missing;
    logic [PORTS-1:0][WIDTH-1:0] read_words;

    assign advance = !wanting || (moving && missing == '0);

    always_ff @(posedge clk) begin
        awake <= !rst;
        wanting <= !rst && (known || !advance);
        if (advance) {at_frame_start, at_window_start, at_row_end} <= {starts_frame, starts_window, ends_window && last_x};
        if (moving) has_row_end <= at_row_end;
        if (rst) has_words <= 0;
        else if (moving) has_words <= wanting && missing == '0;
    end

    sonoflow_skid #(.WIDTH(PORTS * WIDTH + 1)) skid (
        .clk, .rst, .idat({has_row_end, read_words}), .ivld(has_words), .irdy(moving), .odat({ends_row, odat}), .ovld, .ordy
    );

    for (genvar port = 0; port < PORTS; port++) begin : ports
        localparam int BELOW = port * ROW_DILATION;
        place_t below, first_below, wanted;
        logic is_real, must_wait, has_come;

        wire place_t upcoming = port == 0 ? place : place + (starts_frame ? first_below : below);
        wire upcoming_is_real = row_is_real[port+i] && column_is_real[j];
        wire place_t wanted_ahead = wanted - written, upcoming_ahead = upcoming - written;

        assign missing[port] = must_wait && !has_come;

        always_ff @(posedge clk) begin
            below <= place_t'(BELOW * ROW) - place_t'(BELOW) * words_lacking;
            first_below <= place_t'(BELOW * ROW - PADDING) - place_t'(BELOW - TOP) * words_lacking;
        end

        // Both places are compared a cycle early, which keeps the carry chains out of `advance`.
        always_ff @(posedge clk) begin
            has_come <= advance ? upcoming_ahead[PLACE_BITS-1] : wanted_ahead[PLACE_BITS-1];
            if (advance) begin
                wanted <= upcoming;
                is_real <= upcoming_is_real;
                must_wait <= upcoming_is_real || (port == 0 && starts_frame);
            end
        end

        sonoflow_ring #(.WIDTH(WIDTH), .IN_BLOCKS(IN_BLOCKS), .IN_LUTS(IN_LUTS)) ring (
            .clk, .rst, .write, .written(written[ADDRESS_BITS-1:0]), .idat,
            .read(moving), .wanted(wanted[ADDRESS_BITS-1:0]), .is_real, .word(read_words[port])
        );
    end

    // No later window reads before the corner of this one, unless that corner lies in the padding.
    // A frame is let go without waiting for the size of the next, which may never come.
    always_ff @(posedge clk) begin
        if (rst) oldest_needed <= 0;
        else if (awake && (at_frame_start || (at_window_start && ports[0].is_real))) oldest_needed <= ports[0].wanted;
    end
endmodule
