# A site on port 8000 for containers, which have no other interpreter. /login signs in.
use strict;
use warnings;
use IO::Socket::INET;

my $server = IO::Socket::INET->new(LocalAddr => '127.0.0.1:8000', Listen => 9, ReuseAddr => 1) or die $!;
exit if fork;
close STDOUT;
close STDERR;
$SIG{CHLD} = 'IGNORE';
while (my $client = $server->accept) {
    next if fork;
    my $head = do { local $/ = "\r\n\r\n"; <$client> } // '';
    my $cookie = $head =~ m{^GET /login} ? "Set-Cookie: in=1; Max-Age=86400\r\n" : '';
    my ($page) = $head =~ m{^GET /(\w*)};
    my $who = $head =~ /Cookie: in=1/ ? 'known' : 'stranger';
    print $client "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n$cookie\r\n<title>$page: $who</title>";
    exit;
}
