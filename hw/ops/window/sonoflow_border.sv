// SPDX-License-Identifier: MIT
// Pads a frame whose pixels take FOLD beats: with its mirror image if REFLECT (c b | a b c), or else with
// its edge (a a | a b c).
//
// Rows are written into a ring of SLOTS rows. The reader walks over the padded frame, one step back, none or
// one forward at each pixel and each row, and starts a row only when that row is complete. So frames overlap,
// and a ring that holds the rows of one border at once can never deadlock.
module sonoflow_border #(
    int unsigned LANES,
    int unsigned WIDTH,
    int FOLD,
    int ROWS,
    int COLUMNS,
    int COLUMN_STEP = 0,  // as in sonoflow_raster
    int ROW_STEP = 0,
    int TOP,
    int LEFT,
    int BOTTOM,
    int RIGHT,
    int REFLECT,
    int SLOTS,
    parameter STYLE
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
    if (REFLECT != 0 && REFLECT != 1) $error("REFLECT is %0d, not 0 or 1", REFLECT);
    if (REFLECT == 1 && (TOP >= ROWS || BOTTOM >= ROWS || LEFT >= COLUMNS || RIGHT >= COLUMNS))
        $error("A frame of %0d by %0d is too small to mirror that far", COLUMNS, ROWS);
    if (SLOTS <= REFLECT * TOP || SLOTS <= REFLECT * BOTTOM) $error("%0d SLOTS cannot hold the mirrored rows", SLOTS);

    localparam int ROW_BEATS = COLUMNS * FOLD, DEPTH = SLOTS * ROW_BEATS;
    localparam int FIRST_ROW = REFLECT * TOP, LAST_ROW = ROWS - 1 - REFLECT * BOTTOM;  // that are read
    localparam int OUT_ROWS = TOP + ROWS + BOTTOM, OUT_COLUMNS = LEFT + COLUMNS + RIGHT;

    typedef logic [(DEPTH > 1 ? $clog2(DEPTH) : 1)-1:0] address_t;
    typedef logic signed [$clog2(3 * SLOTS)+1:0] rows_t;

    (* ram_style = STYLE *) logic [LANES*WIDTH-1:0] ring[DEPTH];

    // The writer. A shorter row leaves the end of its slot empty.
    address_t write_address;
    logic [(COLUMNS > 1 ? $clog2(COLUMNS) : 1)-1:0] unwritten;
    logic input_known, last_of_pixel, last_of_row, last_slot;
    rows_t free_slots, freed;

    wire take = ivld && irdy;
    wire row_written = take && last_of_pixel && last_of_row;

    assign irdy = free_slots != 0 && input_known;

    sonoflow_counter #(.N(FOLD)) input_beats (.clk, .rst, .step(take), .count(), .last(last_of_pixel));
    sonoflow_counter #(.N(SLOTS)) slots (.clk, .rst, .step(row_written), .count(), .last(last_slot));
    sonoflow_raster #(.COLUMNS(COLUMNS), .ROWS(ROWS), .COLUMN_STEP(COLUMN_STEP), .ROW_STEP(ROW_STEP)) input_pixels (
        .known(input_known), .step(take && last_of_pixel), .last_x(last_of_row), .missing_columns(unwritten),
        .x(), .y(), .first_x(), .first_y(), .last_y(), .missing_rows(), .*
    );

    wire address_t skipped = last_of_pixel && last_of_row ? address_t'(unwritten) * address_t'(FOLD) : '0;

    always_ff @(posedge clk) begin
        if (take) ring[write_address] <= idat;
        if (rst || (row_written && last_slot)) write_address <= 0;
        else if (take) write_address <= write_address + skipped + 1'b1;
        free_slots <= rst ? rows_t'(SLOTS) : free_slots + freed - rows_t'(row_written);
    end

    // The walk. Towards a frame's end, places count as they would in a frame of the full size.
    logic [(OUT_COLUMNS > 1 ? $clog2(OUT_COLUMNS) : 1)-1:0] column, missing_columns;
    logic [(OUT_ROWS > 1 ? $clog2(OUT_ROWS) : 1)-1:0] row, missing_rows;
    logic known, last_beat, last_column, last_row;
    address_t row_start, offset;
    rows_t lead;  // the complete rows beyond the one that is read, which is itself incomplete if this is negative

    wire advance = !ovld || ordy;
    wire step = advance && lead >= 0 && known;
    wire row_read = step && last_beat && last_column;
    wire [$bits(column)-1:0] full_column = column + missing_columns;
    wire [$bits(row)-1:0] full_row = row + missing_rows;
    wire column_forward = int'(column) >= LEFT && int'(full_column) < LEFT + COLUMNS - 1;
    wire row_forward = int'(row) >= TOP && int'(full_row) < TOP + ROWS - 1;
    wire rows_t row_move = rows_t'(last_row ? ROWS - LAST_ROW + FIRST_ROW : row_forward ? 1 : -REFLECT);
    wire rows_t row_frees = rows_t'(last_row ? ROWS - LAST_ROW : int'(int'(row) >= TOP && int'(full_row) < TOP + LAST_ROW));

    sonoflow_counter #(.N(FOLD)) beats (.clk, .rst, .step, .count(), .last(last_beat));
    sonoflow_raster #(.COLUMNS(OUT_COLUMNS), .ROWS(OUT_ROWS), .COLUMN_STEP(COLUMN_STEP), .ROW_STEP(ROW_STEP)) pixels (
        .step(step && last_beat), .x(column), .y(row), .first_x(), .first_y(), .last_x(last_column), .last_y(last_row), .*
    );

    // The start of the row that lies `rows` further on in the ring.
    function automatic address_t moved(address_t start, int rows);
        int beats = (rows + SLOTS) % SLOTS * ROW_BEATS;
        return int'(start) >= DEPTH - beats ? start - address_t'(DEPTH - beats) : start + address_t'(beats);
    endfunction

    always_ff @(posedge clk) begin
        if (rst || row_read) offset <= address_t'(REFLECT * LEFT * FOLD);
        else if (step) offset <= offset + address_t'(last_beat && !column_forward ? 1 - (1 + REFLECT) * FOLD : 1);

        if (rst) row_start <= address_t'(FIRST_ROW * ROW_BEATS);
        else if (row_read && last_row) row_start <= moved(row_start, ROWS - LAST_ROW + FIRST_ROW);
        else if (row_read) row_start <= row_forward ? moved(row_start, 1) : moved(row_start, -REFLECT);

        lead <= rst ? rows_t'(-1 - FIRST_ROW) : lead + rows_t'(row_written) - (row_read ? row_move : '0);
    end

    // The read. A row is freed only as its last beat leaves the ring.
    address_t read_address;
    logic reading;
    rows_t frees;

    assign freed = advance ? frees : '0;

    always_ff @(posedge clk) begin
        if (advance) begin
            read_address <= row_start + offset;
            odat <= ring[read_address];
        end
        if (rst) {reading, ovld, frees} <= '0;
        else if (advance) {reading, ovld, frees} <= {step, reading, row_read ? row_frees : rows_t'(0)};
    end
endmodule
