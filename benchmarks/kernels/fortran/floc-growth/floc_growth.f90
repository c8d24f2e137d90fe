module flocs
  implicit none
  integer, parameter :: dp = kind(1.d0)
contains
  subroutine floc_growth(nc, nb, beta, c, cn)
    integer, intent(in) :: nc, nb
    real(dp), intent(in) :: beta(nb,nb), c(nc,nb)
    real(dp), intent(out) :: cn(nc,nb)
    real(dp) :: gain, loss
    integer :: i, j, k
    do i = 1, nc
      do k = 1, nb
        gain = 0; loss = 0
        do j = 1, k-1
          gain = gain + 0.5_dp*beta(j,k-j)*c(i,j)*c(i,k-j)
        end do
        do j = 1, nb
          loss = loss + beta(k,j)*c(i,j)*c(i,k)
        end do
        cn(i,k) = c(i,k) + 0.005_dp*(gain - loss)
      end do
    end do
  end subroutine
end module
