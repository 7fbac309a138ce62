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

    // The writer.
    address_t write_address;
    logic last_of_row;
    rows_t free_slots, freed;

    wire take = ivld && irdy;
    wire row_written = take && last_of_row;

    assign irdy = free_slots != 0;

    sonoflow_counter #(.N(DEPTH)) addresses (.clk, .rst, .step(take), .count(write_address), .last());
    sonoflow_counter #(.N(ROW_BEATS)) row_beats (.clk, .rst, .step(take), .count(), .last(last_of_row));

    always_ff @(posedge clk) begin
        if (take) ring[write_address] <= idat;
        free_slots <= rst ? rows_t'(SLOTS) : free_slots + freed - rows_t'(row_written);
    end

    // The walk.
    logic [(OUT_COLUMNS > 1 ? $clog2(OUT_COLUMNS) : 1)-1:0] column;
    logic [(OUT_ROWS > 1 ? $clog2(OUT_ROWS) : 1)-1:0] row;
    logic last_beat, last_column, last_row;
    address_t row_start, offset;
    rows_t lead;  // the complete rows beyond the one that is read, which is itself incomplete if this is negative

    wire advance = !ovld || ordy;
    wire step = advance && lead >= 0;
    wire row_read = step && last_beat && last_column;
    wire column_forward = int'(column) >= LEFT && int'(column) < LEFT + COLUMNS - 1;
    wire row_forward = int'(row) >= TOP && int'(row) < TOP + ROWS - 1;
    wire rows_t row_move = rows_t'(last_row ? ROWS - LAST_ROW + FIRST_ROW : row_forward ? 1 : -REFLECT);
    wire rows_t row_frees = rows_t'(last_row ? ROWS - LAST_ROW : int'(int'(row) >= TOP && int'(row) < TOP + LAST_ROW));

    sonoflow_counter #(.N(FOLD)) beats (.clk, .rst, .step, .count(), .last(last_beat));
    sonoflow_counter #(.N(OUT_COLUMNS)) columns (.clk, .rst, .step(step && last_beat), .count(column), .last(last_column));
    sonoflow_counter #(.N(OUT_ROWS)) rows (.clk, .rst, .step(row_read), .count(row), .last(last_row));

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
