// SPDX-License-Identifier: MIT
// Frames of changing size, with short and long lines, too few or too many of them, and some that are unwanted.
module sonoflow_video_check_case #(int WIDTH, int BEATS, int LINES);
    bit clk, rst, offer, accept, flat_out, calm, over;
    traffic #("sonoflow_video_check") traffic (.*);

    localparam int BEAT_BITS = $clog2(BEATS + 1), LINE_BITS = $clog2(LINES + 1);

    typedef struct packed {
        bit [WIDTH-1:0] data;
        bit tuser, tlast;
        bit [BEAT_BITS-1:0] beats;
        bit [LINE_BITS-1:0] lines;
        bit wanted, faulty;
    } sent_t;

    sent_t stream[$], at_port, one_later, two_later;
    logic [WIDTH+2:0] expected[$];
    logic [WIDTH-1:0] odat;
    logic starts_frame, ends_line, ends_frame, push, frame_start, framing_error;
    bit [2:0] taken;  // now, and in the two cycles before
    bit unfinished;

    sonoflow_video_check #(.WIDTH(WIDTH), .BEAT_BITS(BEAT_BITS), .LINE_BITS(LINE_BITS)) check (
        .s_axis_tdata(at_port.data), .s_axis_tuser(at_port.tuser), .s_axis_tlast(at_port.tlast), .taken(taken[0]),
        .active_beats(one_later.beats), .active_lines(one_later.lines), .wanted(one_later.wanted), .*
    );

    // The settings are noise on every beat but a frame's first.
    function automatic sent_t noise();
        sent_t beat = $bits(sent_t)'({$urandom, $urandom});
        {beat.tuser, beat.faulty} = '0;
        return beat;
    endfunction

    function automatic int usually(int right);
        return $urandom % 5 != 0 ? right : $urandom_range(1, right + 2);
    endfunction

    function automatic void make_frame();
        int beats = $urandom_range(1, BEATS), lines = $urandom_range(1, LINES), sent_lines = usually(lines);
        int cut_at = $urandom % 8 == 0 ? $urandom_range(1, beats * lines) : -1;
        bit wanted = $urandom % 6 != 0;
        for (int line = 0; line < sent_lines; line++) begin
            int length = usually(beats);
            for (int column = 0; column < length; column++) begin
                sent_t beat = noise();
                bit line_end = column == length - 1 || column == beats - 1;
                if (cut_at-- == 0) return;
                beat.tlast = column == length - 1;
                if (line == 0 && column == 0) begin
                    {beat.tuser, beat.wanted, beat.faulty} = {1'b1, wanted, unfinished};
                    {beat.beats, beat.lines} = {BEAT_BITS'(beats), LINE_BITS'(lines)};
                    if (unfinished && !wanted) expected.push_back({3'b011, WIDTH'(0)});
                    unfinished = wanted;
                end
                if (wanted && !unfinished) begin
                    beat.faulty = 1;
                end else if (wanted && column < beats) begin
                    unfinished = !(line_end && line == lines - 1);
                    expected.push_back({beat.tuser, line_end, !unfinished, beat.data});
                    if (line_end && length != beats) beat.faulty = 1;
                end
                stream.push_back(beat);
            end
        end
    endfunction

    always @(posedge clk) begin
        {two_later, one_later} <= {one_later, at_port};
        if (rst) begin
            stream.delete();
            expected.delete();
            repeat (5) stream.push_back(noise());  // the end of a frame that began before the reset
            unfinished = 0;
            taken <= 0;
        end else begin
            if (stream.size() == 0 && !calm) make_frame();
            taken <= {taken[1:0], offer && stream.size() > 0};
            if (offer && stream.size() > 0) at_port <= stream.pop_front();
            else at_port <= $bits(sent_t)'({$urandom, $urandom});

            `CHECK(frame_start == (taken[1] && one_later.tuser && one_later.wanted));
            `CHECK(framing_error == (taken[2] && two_later.faulty));
            if (push) begin
                `CHECK(taken[2] && expected.size() > 0 && {starts_frame, ends_line, ends_frame, odat} == expected[0]);
                void'(expected.pop_front());
            end
            if (over) `CHECK(expected.size() == 0);
        end
    end
endmodule

module sonoflow_video_check_tb;
    sonoflow_video_check_case #(8, 1, 1) single_beat ();
    sonoflow_video_check_case #(16, 4, 3) tiny ();
    sonoflow_video_check_case #(32, 9, 8) larger ();
endmodule
