integer, parameter :: most = 3
integer :: counts
common /counted/ counts(most)
