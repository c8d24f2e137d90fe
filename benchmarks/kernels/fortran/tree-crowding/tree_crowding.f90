module forest
  implicit none
contains
  pure real function gap(a, b)
    real, intent(in) :: a(3), b(3)
    gap = sqrt(sum((a - b)**2))
  end function
  subroutine tree_crowding(n, xy, dbh, ci)
    integer, intent(in) :: n
    real, intent(in) :: xy(3,n), dbh(n)
    real, intent(out) :: ci(n)
    integer :: i, j
    do concurrent (i = 1:n)
      ci(i) = 0
    end do
    do i = 1, n
      do j = 1, n
        if (j /= i) ci(i) = ci(i) + dbh(j)/dbh(i)/(1 + gap(xy(:,i), xy(:,j)))
      end do
    end do
  end subroutine
end module
