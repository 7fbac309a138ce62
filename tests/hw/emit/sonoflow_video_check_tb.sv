// SPDX-License-Identifier: MIT
// Frames of changing size, with short and long lines, and too few or too many of them. Some are unwanted,
// and in some the source does not wait for tready.
module sonoflow_video_check_case #(int WIDTH, int BEATS, int LINES);
    bit clk, rst, offer, accept, flat_out, calm, over;
    traffic #("sonoflow_video_check") traffic (.*);

    localparam int BEAT_BITS = $clog2(BEATS + 1), LINE_BITS = $clog2(LINES + 1);

    // One cycle at the inputs, and what must come of it.
    typedef struct packed {
        bit [WIDTH-1:0] data;
        bit tvalid, tready, tuser, tlast, backlog, wanted;
        bit [BEAT_BITS-1:0] beats;
        bit [LINE_BITS-1:0] lines;
        bit starts, faulty, pushed;
        bit [WIDTH+2:0] result;
    } cycle_t;

    localparam bit [WIDTH+2:0] BLACK_END = {3'b011, WIDTH'(0)};

    cycle_t script[$], now, one_later, two_later;
    logic [WIDTH-1:0] odat;
    logic starts_frame, ends_line, ends_frame, push, frame_start, framing_error;
    bit unfinished, recovering;

    sonoflow_video_check #(.WIDTH(WIDTH), .BEAT_BITS(BEAT_BITS), .LINE_BITS(LINE_BITS)) check (
        .s_axis_tdata(now.data), .s_axis_tvalid(now.tvalid), .s_axis_tready(now.tready), .s_axis_tuser(now.tuser),
        .s_axis_tlast(now.tlast), .backlog(one_later.backlog), .wanted(one_later.wanted),
        .active_beats(one_later.beats), .active_lines(one_later.lines), .*
    );

    // Whatever does not matter is noise.
    function automatic cycle_t idle();
        cycle_t cycle = $bits(cycle_t)'({$urandom, $urandom, $urandom});
        {cycle.tvalid, cycle.backlog, cycle.starts, cycle.faulty, cycle.pushed} = 5'b01000;
        return cycle;
    endfunction

    function automatic cycle_t taken(bit tuser, bit tlast);
        cycle_t cycle = idle();
        {cycle.tvalid, cycle.tready, cycle.tuser, cycle.tlast} = {2'b11, tuser, tlast};
        return cycle;
    endfunction

    function automatic void hold_back(bit tuser, bit tlast);
        cycle_t cycle = taken(tuser, tlast);
        cycle.tready = 0;
        script.push_back(cycle);
    endfunction

    function automatic void overrun();
        cycle_t cycle = $urandom % 2 ? idle() : taken(0, 1);
        hold_back(0, 0);
        {cycle.faulty, cycle.pushed, cycle.result} = {1'b1, unfinished, BLACK_END};
        script.push_back(cycle);
        {unfinished, recovering} = 2'b01;
    endfunction

    function automatic int usually(int right);
        return $urandom % 5 != 0 ? right : $urandom_range(1, right + 2);
    endfunction

    function automatic void make_frame();
        int beats = $urandom_range(1, BEATS), lines = $urandom_range(1, LINES), sent_lines = usually(lines);
        int cut_at = $urandom % 5 == 0 ? $urandom_range(1, beats * lines) : -1;
        bit wanted = $urandom % 6 != 0, kept = wanted && !recovering;
        for (int line = 0; line < sent_lines; line++) begin
            int length = usually(beats);
            for (int column = 0; column < length; column++) begin
                cycle_t beat = taken(line == 0 && column == 0, column == length - 1);
                bit line_end = beat.tlast || column == beats - 1;
                if (cut_at == 0) begin
                    if (kept && $urandom % 2) overrun();
                    return;
                end
                cut_at--;
                if (beat.tuser) begin
                    {beat.wanted, beat.beats, beat.lines} = {wanted, BEAT_BITS'(beats), LINE_BITS'(lines)};
                    {beat.starts, beat.faulty, beat.pushed, beat.result} = {kept, unfinished, unfinished, BLACK_END};
                    unfinished = kept;
                end
                if (kept && !unfinished) begin
                    beat.faulty = 1;
                end else if (kept && column < beats) begin
                    unfinished = !(line_end && line == lines - 1);
                    {beat.pushed, beat.result} = {1'b1, beat.tuser, line_end, !unfinished, beat.data};
                    if (line_end && length != beats) beat.faulty = 1;
                end
                if (!accept) repeat ($urandom % 3) hold_back(beat.tuser, beat.tlast);
                script.push_back(beat);
            end
        end
    endfunction

    function automatic void catch_up();
        cycle_t cycle = idle();
        {cycle.backlog, recovering} = '0;
        script.push_back(cycle);
    endfunction

    always @(posedge clk) begin
        {two_later, one_later} <= {one_later, now};
        if (rst) begin
            script.delete();
            repeat (5) script.push_back(taken(0, 1'($urandom)));  // the end of a frame from before the reset
            {unfinished, recovering} = '0;
            {now, one_later, two_later} <= {idle(), idle(), idle()};
        end else begin
            if (script.size() == 0 && $urandom % 2) catch_up();
            if (script.size() == 0) make_frame();
            if (offer || (now.tvalid && !now.tready)) now <= script.pop_front();
            else now <= idle();

            `CHECK(frame_start == one_later.starts && framing_error == two_later.faulty && push == two_later.pushed);
            if (push) `CHECK({starts_frame, ends_line, ends_frame, odat} == two_later.result);
        end
    end
endmodule

module sonoflow_video_check_tb;
    sonoflow_video_check_case #(8, 1, 1) single_beat ();
    sonoflow_video_check_case #(16, 4, 3) tiny ();
    sonoflow_video_check_case #(32, 9, 8) larger ();
endmodule
